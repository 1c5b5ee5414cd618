/* A cache in SQLite. Usage: cache DATABASE STATEMENT...
 * It runs each statement to its end, with the time bound to any parameter, and has a function now() that reads
 * the clock. Some words in place of a statement are directions:
 *   pause=MS  sleep after the first row of each statement from here on
 *   fork      go on in a child, and wait for it
 *   wait      read a line from standard input
 * Built with -DLOAD, it opens the library named by $SQLITE with dlopen. */
#include <dlfcn.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef LOAD
static void *library;
#define CALL(function) ((typeof(&function))dlsym(library, #function))
#else
#define CALL(function) function
#endif

/* Not time(), which may read a coarser clock by another way. */
static sqlite3_int64 seconds(void)
{
	struct timeval t;

	gettimeofday(&t, NULL);
	return t.tv_sec;
}

static void now(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	CALL(sqlite3_result_int64)(context, seconds());
}

/* Prints its own measure of the statement's time. */
static int run(sqlite3 *db, const char *sql, int pause)
{
	sqlite3_stmt *statement;
	struct timespec began, ended;
	long rows = 0;
	int result;

	if (CALL(sqlite3_prepare_v2)(db, sql, -1, &statement, NULL) != SQLITE_OK)
		return 1;
	if (CALL(sqlite3_bind_parameter_count)(statement))
		CALL(sqlite3_bind_int64)(statement, 1, seconds());
	clock_gettime(CLOCK_MONOTONIC, &began);
	while ((result = CALL(sqlite3_step)(statement)) == SQLITE_ROW)
		if (rows++ == 0 && pause)
			usleep(pause * 1000);
	clock_gettime(CLOCK_MONOTONIC, &ended);
	printf("%ldns\n", (ended.tv_sec - began.tv_sec) * 1000000000 + ended.tv_nsec - began.tv_nsec);
	fflush(stdout);
	CALL(sqlite3_finalize)(statement);
	return result != SQLITE_DONE;
}

int main(int argc, char **argv)
{
	sqlite3 *db;
	int pause = 0, status;

#ifdef LOAD
	library = dlopen(getenv("SQLITE"), RTLD_NOW);
	if (!library)
		return 2;
#endif
	if (argc < 2 || CALL(sqlite3_open)(argv[1], &db) != SQLITE_OK)
		return 2;
	CALL(sqlite3_create_function)(db, "now", 0, SQLITE_UTF8, NULL, now, NULL, NULL);
	for (int i = 2; i < argc; i++) {
		if (sscanf(argv[i], "pause=%d", &pause) == 1)
			continue;
		if (!strcmp(argv[i], "wait")) {
			while (getchar() > '\n')
				;
		} else if (!strcmp(argv[i], "fork")) {
			if (fork())
				return wait(&status) < 0 || status;
		} else if (run(db, argv[i], pause)) {
			fprintf(stderr, "%s: %s\n", argv[i], CALL(sqlite3_errmsg)(db));
			return 1;
		}
	}
	return 0;
}
