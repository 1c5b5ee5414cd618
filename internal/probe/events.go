package probe

// The events, as bpf/events.h describes them. A pointer to one is valid only during the call that receives it.
type (
	// IOEvent is a read, a send, a stalled send or a close.
	IOEvent = bpfIoEvent
	// SocketEvent describes a socket.
	SocketEvent = bpfSocketEvent
	// ThreadEvent is a reading of a thread's clocks outside a read or send.
	ThreadEvent = bpfThreadEvent
	// WaitEvent is a long sleep.
	WaitEvent = bpfWaitEvent
	// SampleEvent is a CPU sample.
	SampleEvent = bpfSampleEvent
	// SyscallEvent counts the calls of one syscall on one path.
	SyscallEvent = bpfSyscallEvent
	// BeginEvent is the first step of an embedded statement.
	BeginEvent = bpfBeginEvent
	// EndEvent has an embedded statement's totals.
	EndEvent = bpfEndEvent
	// Clocks are a thread's running totals.
	Clocks = bpfClocks
	// Header starts every event.
	Header = bpfHeader
	// Kind is the kind of an event.
	Kind = bpfEventKind
	// FutexKind is what a futex wait looks like.
	FutexKind = bpfFutexKind
	// WaitKind is what a thread waits for.
	WaitKind = bpfWaitKind
)

// The kinds of event.
const (
	Read   = bpfEventKindEVENT_READ
	Send   = bpfEventKindEVENT_SEND
	Stall  = bpfEventKindEVENT_STALL
	Close  = bpfEventKindEVENT_CLOSE
	Park   = bpfEventKindEVENT_PARK
	Exit   = bpfEventKindEVENT_EXIT
	Polled = bpfEventKindEVENT_THREAD
)

// The kinds of wait.
const (
	Running         = bpfWaitKindWAIT_NONE
	WaitCPU         = bpfWaitKindWAIT_CPU
	WaitClientWrite = bpfWaitKindWAIT_CLIENT_WRITE
	WaitClientRead  = bpfWaitKindWAIT_CLIENT_READ
	WaitRead        = bpfWaitKindWAIT_READ
	WaitSync        = bpfWaitKindWAIT_SYNC
	WaitFutex       = bpfWaitKindWAIT_FUTEX
	WaitPoll        = bpfWaitKindWAIT_POLL
	WaitSleep       = bpfWaitKindWAIT_SLEEP
	WaitOther       = bpfWaitKindWAIT_OTHER
	WaitUnknown     = bpfWaitKindWAIT_UNKNOWN
)

// The kinds of futex wait.
const (
	FutexMutex          = bpfFutexKindFUTEX_MUTEX
	FutexCondition      = bpfFutexKindFUTEX_CONDITION
	FutexTimedCondition = bpfFutexKindFUTEX_TIMED_CONDITION
	FutexOwnCondition   = bpfFutexKindFUTEX_OWN_CONDITION
)

// The modes of a sample.
const (
	KernelMode = bpfSampleModeMODE_KERNEL
	VDSOMode   = bpfSampleModeMODE_VDSO
)

// Handler receives events in the order in which they happened. Slices are valid only during the call.
type Handler interface {
	IO(e *IOEvent, data, tail []byte)
	Socket(e *SocketEvent)
	Thread(e *ThreadEvent)
	Wait(e *WaitEvent, path string)
	Sample(e *SampleEvent, syscall, path string)
	Syscalls(e *SyscallEvent, syscall, path string)
	Begin(e *BeginEvent, text []byte)
	End(e *EndEvent)
}
