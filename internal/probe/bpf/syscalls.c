/* Counts and times every syscall. These hooks cost every process on the host, so only --syscalls attaches them. */
#include "paths.h"
#include "tallies.h"

#define SEND_EVERY (500 * MILLISECOND)

/* Counts the syscalls that may have changed what some descriptor means. */
u64 closes;

static __always_inline u64 counted_path(struct syscall_counts *c, struct task_struct *task, const struct syscall *call)
{
	if (subject_of(call) != SUBJECT_FD)
		return path_key(task, call);
	if (c->last_fd != call->args[0] || c->last_fd_closes != closes || !c->last_fd_path) {
		c->last_fd = call->args[0];
		c->last_fd_closes = closes;
		c->last_fd_path = descriptor_key(task, call->args[0]);
	}
	return c->last_fd_path;
}

SEC("tp_btf/sys_enter")
int on_syscall_enter(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *t = traced(task);
	struct syscall call;

	if (!t)
		return 0;
	read_syscall(task, &call);
	if (class_of(&call) == SYSCALL_PROBE)
		return 0;
	t->counts.syscall = call.number;
	t->counts.path = counted_path(&t->counts, task, &call);
	t->counts.entered_at = bpf_ktime_get_ns();
	return 0;
}

SEC("tp_btf/sys_exit")
int on_syscall_exit(void *ctx)
{
	struct thread *t = traced(bpf_get_current_task_btf());

	if (!t || !t->counts.entered_at || ending)
		return 0;

	struct syscall_counts *c = &t->counts;
	struct syscall call = {.number = c->syscall};
	u64 now = bpf_ktime_get_ns(), embedded = t->step.embedded;
	struct tally *tally = &c->tallies[mix(c->path + embedded, c->syscall) % TALLIES];

	if (class_of(&call) == SYSCALL_CLOSE)
		closes++;
	if (tally->syscall != c->syscall || tally->path != c->path || tally->embedded != embedded) {
		send_tally(tally, t->tid, t->pid, now);
		tally->syscall = c->syscall;
		tally->path = c->path;
		tally->embedded = embedded;
	}
	tally->calls++;
	tally->time += now - c->entered_at;
	c->entered_at = 0;
	c->used = true;
	if (now - c->sent_at > SEND_EVERY)
		send_tallies(t, now);
	return 0;
}
