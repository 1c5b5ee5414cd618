"""Runs a marked query through a Python driver, then prints the connection's cipher."""

import ssl
import sys

import psycopg
import pymysql

flavor, transport, port, user, password, database, count, ask_cipher = sys.argv[1:]
account = {"host": "127.0.0.1", "port": int(port), "user": user, "password": password}

if flavor == "postgres":
    mode = "require" if transport == "tls" else "disable"
    connection = psycopg.connect(**account, dbname=database, sslmode=mode)
elif transport == "tls":
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    connection = pymysql.connect(**account, database=database, ssl=context)
else:
    connection = pymysql.connect(**account, database=database, ssl_disabled=True)

with connection, connection.cursor() as cursor:
    for n in range(int(count)):
        cursor.execute("SELECT c2 AS marked FROM jobs WHERE c1 = %s", (n % 100,))
        cursor.fetchall()
    cursor.execute(ask_cipher)
    print(cursor.fetchone()[1])
