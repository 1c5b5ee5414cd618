"""Reads a 40 kB result after a pause, and prints how long that took.

Usage: slow_reader.py mysql|postgres PORT USER PASSWORD DATABASE SECONDS plain|tls
"""

import ssl
import sys
import time

import psycopg
import pymysql

QUERY = "SELECT body FROM documents WHERE id < 10"


def main() -> None:
    protocol, port, user, password, database, seconds, security = sys.argv[1:]
    if protocol == "postgres":
        db = psycopg.connect(
            host="127.0.0.1",
            port=port,
            user=user,
            password=password,
            dbname=database,
            sslmode="require" if security == "tls" else "disable",
        )
        began = time.monotonic()
        db.pgconn.send_query(QUERY.encode())
        time.sleep(float(seconds))
        while db.pgconn.get_result():
            pass
    else:
        context = ssl.create_default_context()
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        cursor = pymysql.connect(
            host="127.0.0.1",
            port=int(port),
            user=user,
            password=password,
            database=database,
            ssl=context if security == "tls" else None,
            ssl_disabled=security != "tls",
        ).cursor(pymysql.cursors.SSCursor)
        began = time.monotonic()
        cursor.execute(QUERY)
        time.sleep(float(seconds))
        cursor.fetchall()
    print(f"{time.monotonic() - began:.6f}s")


main()
