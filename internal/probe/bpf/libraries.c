/* Says when a traced process may have code that needs uprobes. */
#include "state.h"

/* The most that a process is held for, if sqltime is stopped or has died. */
#define LONGEST_HOLD (250 * MILLISECOND)
#define MOST_TIMEOUTS 3

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 256 * 1024);
} notices SEC(".maps");

u64 last_ticket, released_ticket, hold_timeouts;

static __always_inline bool notify(u32 pid, u64 ticket)
{
	struct notice notice = {.ticket = ticket, .pid = pid};

	return !bpf_ringbuf_output(&notices, &notice, sizeof(notice), 0);
}

struct hold {
	u64 ticket, until, stack;
};

static long keep_holding(u32 round, struct hold *hold)
{
	u8 byte;

	/* A helper that may sleep lets the scheduler in, on a kernel that does not preempt. */
	bpf_copy_from_user(&byte, 1, (void *)hold->stack);
	return *(volatile u64 *)&released_ticket >= hold->ticket || bpf_ktime_get_ns() > hold->until;
}

/* The dynamic loader calls _dl_debug_state for debuggers, once libraries are mapped and before they run. Under
 * `run`, the process waits here until their probes are in place. A signal could stop it too, but would leave it
 * stopped if sqltime died. */
SEC("uprobe.s")
int on_libraries(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *t = traced(task);
	struct syscall registers;

	if (!t)
		return 0;
	read_syscall(task, &registers);

	struct hold hold = {__sync_add_and_fetch(&last_ticket, 1), bpf_ktime_get_ns() + LONGEST_HOLD, registers.stack};

	if (!notify(t->pid, hold.ticket) || hold_timeouts >= MOST_TIMEOUTS)
		return 0;
	t->on_hold = true;
	bpf_loop(1 << 23, keep_holding, &hold, 0);
	t->on_hold = false;
	hold_timeouts = *(volatile u64 *)&released_ticket < hold.ticket ? hold_timeouts + 1 : 0;
	return 0;
}
