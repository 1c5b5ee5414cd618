/* Arrivals, reads and sends on a traced process's sockets. */
#include "arrivals.h"
#include "copy.h"
#include "tallies.h"

/* Past this many bytes in one direction, only the two ends of each read or send are copied. */
#define TURN_BUDGET (256 * 1024)
/* A new connection joins its pool's epoll set only after the login. */
#define GROUP_TRIES 16
#define RETURN_TIME (20 * MICROSECOND)

static __always_inline void handle_arrival(struct sock *sk)
{
	if (sk->__sk_common.skc_state == TCP_LISTEN) {
		note_connection(sk);
		return;
	}

	struct socket_state *s = socket_at(sk);

	if (s && s->accepted)
		note_arrival(s, sk, bpf_ktime_get_ns());
}

/* The client that a reply wakes often takes the sender's CPU before the send returns. The reply was handed
 * over by then, so the event is dated back, and that wait falls to whatever the thread does next. */
static __always_inline void date_back(struct io_event *e, struct thread *t)
{
	u64 waited = t->on_at - t->off_at;

	if (!t->preempted_in_send || e->header.at - t->on_at > RETURN_TIME)
		return;
	e->header.at = t->off_at;
	e->clocks.runqueue -= waited;
	e->lead_runqueue -= min(waited, e->lead_runqueue);
	if (t->throttled)
		e->clocks.throttled -= waited;
}

/* A server that reads a header first reads the rest at once, so the two can share one event. */
static __always_inline bool hold_header(struct socket_state *s, struct sock *sk, struct task_struct *task, u64 len)
{
	struct syscall call;

	if (len > HELD_SIZE || s->reading || s->held || !sk->sk_receive_queue.qlen)
		return false;
	read_syscall(task, &call);
	if (class_of(&call) != SYSCALL_READ || call.args[2] != len)
		return false;

	u64 bytes = 0;

	barrier_var(len);
	if (len > HELD_SIZE || bpf_probe_read_user(&bytes, len, (void *)call.args[1]))
		return false;
	s->held = len;
	s->held_bytes = bytes << (8 * (HELD_SIZE - len));
	s->held_arrival = take_arrival(s, sk, s->tcp ? bpf_skc_to_tcp_sock(sk) : NULL);
	return true;
}

static __always_inline void handle_io(struct sock *sk, int ret, int flags, const bool reading)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *t = traced(task);

	if (!t || (reading && (flags & MSG_PEEK)) || ret == -EINTR || ret == -ERESTARTSYS)
		return;
	if (reading && ret == -EAGAIN && t->socket_address == (u64)sk) {
		t->awaits = WAIT_CLIENT_WRITE;
		return;
	}

	struct socket_state *s = state_of(sk, sk->sk_socket->file->f_inode->i_ino);

	if (!s || !s->accepted) {
		t->awaits = WAIT_NONE;
		return;
	}
	t->awaits = ret != -EAGAIN ? WAIT_NONE : reading ? WAIT_CLIENT_WRITE : WAIT_CLIENT_READ;
	if (reading ? ret == -EAGAIN : ret == 0)
		return;
	if (reading && ret > 0 && hold_header(s, sk, task, ret))
		return;

	u64 now = bpf_ktime_get_ns();
	struct syscall call;

	if (reading && !s->group && s->group_tries < GROUP_TRIES) {
		s->group_tries++;
		s->group = group_of(sk);
	}
	send_tallies(t, now);
	s->seen_at = now;
	if (!s->announced)
		send_socket(sk, s, t->pid, now);
	if (t->wait != WAIT_NONE) {
		t->clocks.unknown += now - t->off_at;
		t->wait = WAIT_NONE;
		t->on_at = now;
	}

	struct io_event e = {
		.header = {.kind = reading ? EVENT_READ : EVENT_SEND, .tid = t->tid, .at = now},
		.socket = s->inode,
		.free_at = t->free_at,
		.lead_runqueue = t->clocks.runqueue - t->free_runqueue,
		.handed_runqueue = t->handed_runqueue,
		.socket_seq = ++s->seq,
		.thread_seq = ++t->seq,
		.len = max(ret, 0),
		.group = s->group,
		.unparked = t->parked,
		.lead_throttled = t->clocks.throttled != t->free_throttled,
	};
	struct tcp_sock *tcp = s->tcp ? bpf_skc_to_tcp_sock(sk) : NULL;

	read_clocks(&e.clocks, t, task);
	read_syscall(task, &call);
	if (ret <= 0) {
		e.header.kind = ret == -EAGAIN ? EVENT_STALL : EVENT_CLOSE;
	} else if (reading) {
		e.arrived = take_arrival(s, sk, tcp);
		e.arrived = min(s->held ? s->held_arrival : e.arrived, now);
		e.held = s->held;
		e.before = s->held_bytes;
		s->held = 0;
		if (e.arrived > e.free_at)
			e.lead_runqueue = t->on_at > e.arrived ? min(e.lead_runqueue, t->on_at - e.arrived) : 0;
		if (tcp)
			e.tcp_seq = tcp->copied_seq - ret - e.held;
		t->storage = (struct storage_run){};
	} else {
		if (tcp)
			e.tcp_seq = tcp->write_seq - ret;
		date_back(&e, t);
	}
	if (s->reading != reading)
		s->turn_bytes = 0;

	struct source from = source_of(&call);

	send_io(&e, &from, s->turn_bytes < TURN_BUDGET ? (reading ? COPY_MOST : COPY_LARGE) : COPY_USUAL);

	s->reading = reading;
	s->turn_bytes += e.len;
	mark_free(t, e.header.at, false);
	t->free_runqueue = e.clocks.runqueue;
	t->socket = s->inode;
	t->socket_address = (u64)sk;
	t->socket_fd = call.args[0];
	t->owes = reading && ret > 0;
	t->pooled = s->group != 0;
	t->preempted_in_send = false;
	t->timed_out = false;
	t->parked = false;
}

SEC("tp_btf/sk_data_ready")
int BPF_PROG(on_arrival, struct sock *sk)
{
	handle_arrival(sk);
	return 0;
}

SEC("tp_btf/sock_recv_length")
int BPF_PROG(on_read, struct sock *sk, int ret, int flags)
{
	handle_io(sk, ret, flags, true);
	return 0;
}

SEC("tp_btf/sock_send_length")
int BPF_PROG(on_send, struct sock *sk, int ret, int flags)
{
	handle_io(sk, ret, flags, false);
	return 0;
}
