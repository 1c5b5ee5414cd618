/* Makes one call many times. Usage: loop localtime|access|byte|block|clock COUNT [MICROSECONDS_BETWEEN] */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static char block[1 << 20];

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;

	int zero = open("/dev/zero", O_RDONLY), pause = argc > 3 ? atoi(argv[3]) : 0, failed = 0;
	const char *call = argv[1];
	time_t now = time(NULL);
	struct timespec clock;

	for (long left = atol(argv[2]); left > 0 && !failed; left--) {
		if (call[0] == 'l')
			failed = !localtime(&now);
		else if (call[0] == 'a')
			failed = access("/etc/passwd", R_OK);
		else if (call[0] == 'c')
			failed = clock_gettime(CLOCK_MONOTONIC, &clock);
		else
			failed = read(zero, block, call[1] == 'y' ? 1 : sizeof(block)) <= 0;
		if (pause)
			usleep(pause);
	}
	return failed;
}
