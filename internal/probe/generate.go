package probe

//go:generate go tool bpf2go -cc clang-16 -strip llvm-strip-16 -target bpfel -tags linux -type event_kind -type wait_kind -type futex_kind -type syscall_class -type syscall_subject -type sample_mode -type fixed_path -type header -type clocks -type io_event -type socket_event -type thread_event -type wait_event -type sample_event -type name_event -type syscall_event -type begin_event -type end_event -type notice bpf bpf/probe.c -- -mcpu=v3 -Wall -Werror -Wno-c2x-extensions
