/* Preloaded, this stands in for a clocksource that the vDSO cannot read. */
#include <sys/syscall.h>
#include <unistd.h>

struct timeval;

int gettimeofday(struct timeval *time, void *zone)
{
	return syscall(SYS_gettimeofday, time, zone);
}
