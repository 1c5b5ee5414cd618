/* Sends a bulk execute, a direct execute (statement id -1) and a cursor's fetches. */
#include <mysql.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(MYSQL_STMT *statement, int failed)
{
	if (failed) {
		fprintf(stderr, "%s\n", mysql_stmt_error(statement));
		exit(1);
	}
}

int main(int argc, char **argv)
{
	MYSQL *db = mysql_init(NULL);

	if (argc != 5 || !mysql_real_connect(db, NULL, argv[2], argv[3], argv[4], 0, argv[1], 0)) {
		fprintf(stderr, "%s\n", mysql_error(db));
		return 1;
	}

	int keys[] = {500, 501, 502};
	unsigned rows = 3, one = 1;
	unsigned long read_only = CURSOR_TYPE_READ_ONLY, batch = 40;
	MYSQL_BIND binds[] = {
		{.buffer_type = MYSQL_TYPE_LONG, .buffer = keys},
		{.buffer_type = MYSQL_TYPE_LONG, .buffer = keys},
	};
	MYSQL_STMT *s = mysql_stmt_init(db);

	check(s, mysql_stmt_prepare(s, "INSERT INTO jobs VALUES (?, ?)", -1));
	check(s, mysql_stmt_attr_set(s, STMT_ATTR_ARRAY_SIZE, &rows) || mysql_stmt_bind_param(s, binds));
	check(s, mysql_stmt_execute(s));
	mysql_stmt_close(s);

	s = mysql_stmt_init(db);
	check(s, mysql_stmt_attr_set(s, STMT_ATTR_PREBIND_PARAMS, &one) || mysql_stmt_bind_param(s, binds));
	check(s, mariadb_stmt_execute_direct(s, "SELECT c1 FROM jobs WHERE c1 >= ?", -1) || mysql_stmt_store_result(s));
	mysql_stmt_close(s);

	s = mysql_stmt_init(db);
	check(s, mysql_stmt_prepare(s, "SELECT c2 FROM jobs", -1));
	check(s, mysql_stmt_attr_set(s, STMT_ATTR_CURSOR_TYPE, &read_only));
	check(s, mysql_stmt_attr_set(s, STMT_ATTR_PREFETCH_ROWS, &batch) || mysql_stmt_execute(s));
	while (mysql_stmt_fetch(s) == 0)
		;
	mysql_stmt_close(s);
	mysql_close(db);
	return 0;
}
