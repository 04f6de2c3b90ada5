"""Real servers on loopback. Each can be stopped and started again, and tells what it has received."""

import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import psycopg
import pytest
from psycopg.rows import dict_row

from tests.bench import until

PASSWORD = "s3cret-Pa55"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def account(folder, name):
    """How to run a server that will not stay root. It gets the folder."""
    if os.geteuid():
        return {"cwd": folder}
    for path in (folder, *folder.iterdir()):
        shutil.chown(path, name)
    return {"user": name, "extra_groups": [], "cwd": folder}


class Postgres:
    def __init__(self, folder):
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        if not found:
            pytest.skip("needs Debian's postgresql")
        self.folder, self.programs, self.port = folder, found[-1].parent, free_port()
        self.account = account(folder, "postgres")
        command = [found[-1], "-D", "data", "-U", "admin", "-E", "UTF8", "--no-locale", "--no-sync"]
        command += ["--auth-local=trust", "--auth-host=scram-sha-256"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self.account)
        self.start()
        self.sql(f"CREATE ROLE lab LOGIN PASSWORD '{PASSWORD}'; GRANT ALL ON SCHEMA public TO lab")

    def start(self):
        command = [self.programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", self.folder]
        pem = self.folder / "server.pem"
        settings = ["--fsync=off", "--ssl=on", f"--ssl_cert_file={pem}", f"--ssl_key_file={pem}"]
        self.process = subprocess.Popen([*command, *settings], **self.account)
        until(self._answers)

    def _answers(self):
        assert self.process.poll() is None
        with suppress(psycopg.OperationalError):
            return self.sql("SELECT 1")

    def stop(self):
        self.process.send_signal(signal.SIGQUIT)  # as in a crash
        self.process.wait()

    def connect(self, **options):
        return psycopg.connect(host=str(self.folder), port=self.port, user="admin", dbname="postgres", **options)

    def sql(self, statement):
        with self.connect(row_factory=dict_row) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def options(self, tls=False):
        address = {"host": "127.0.0.1", "port": self.port, "database": "postgres"}
        return {"type": "postgresql", **address, "site": "north", "user": "lab", "password_from": "LAB_SECRET"}

    def received(self, table="nird_results"):
        try:
            return self.sql(f"SELECT * FROM {table} ORDER BY sequence")
        except psycopg.errors.UndefinedTable:
            return []


class Mosquitto:
    def __init__(self, folder):
        from paho.mqtt.client import CallbackAPIVersion, Client

        self.program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        if not self.program:
            pytest.skip("needs mosquitto")
        self.port, self.tls_port, self.messages = free_port(), free_port(), []
        subprocess.run(["mosquitto_passwd", "-c", "-b", folder / "passwords", "lab", PASSWORD], check=True)
        (folder / "rules").write_text("user lab\ntopic readwrite nird/#\ntopic deny nird/closed/#\n")
        (folder / "conf").write_text(
            "password_file passwords\nacl_file rules\npersistence true\nmax_queued_messages 0\nset_tcp_nodelay true\n"
            f"listener {self.port} 127.0.0.1\n"
            f"listener {self.tls_port} 127.0.0.1\ncertfile server.pem\nkeyfile server.pem\n"
        )
        self.account = account(folder, "nobody")
        # A lasting session, for which the broker keeps messages over its restart.
        self.listener = Client(CallbackAPIVersion.VERSION2, "listener", clean_session=False)
        self.listener.username_pw_set("lab", PASSWORD)
        self.listener.on_message = lambda _client, _data, message: self.messages.append(message)
        self.start()

    def start(self):
        self.process = subprocess.Popen([self.program, "-c", "conf"], **self.account)
        until(self._answers)
        subscribed = []
        self.listener.on_subscribe = lambda *_: subscribed.append(True)
        self.listener.subscribe("nird/#", qos=1)
        self.listener.loop_start()
        until(lambda: subscribed)

    def _answers(self):
        assert self.process.poll() is None
        with suppress(OSError):
            socket.create_connection(("127.0.0.1", self.tls_port)).close()
            return self.listener.connect("127.0.0.1", self.port) == 0

    def stop(self):
        self.process.terminate()
        self.process.wait()
        self.listener.loop_stop()

    def options(self, tls=False):
        port = self.tls_port if tls else self.port
        return {"type": "mqtt", "host": "127.0.0.1", "port": port, "user": "lab", "password_from": "LAB_SECRET"}

    def received(self):
        return [{**json.loads(message.payload), "topic": message.topic} for message in list(self.messages)]


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        web, body = self.server.web, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        web.requests.append((self.path, self.headers))
        if (status := web.status()) < 300:
            web.rows += [{"site": body["site"], **row} for row in body["results"]]
        self.send_response(status, f"{self.path} {self.headers['Authorization']}")
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


class Web:
    def __init__(self, folder):
        self.folder, self.port, self.tls_port = folder, free_port(), free_port()
        self.rows, self.requests, self.status = [], [], lambda: 204
        self.start()

    def start(self):
        self.servers = [ThreadingHTTPServer(("127.0.0.1", port), Receiver) for port in (self.port, self.tls_port)]
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.folder / "server.pem")
        self.servers[1].socket = context.wrap_socket(self.servers[1].socket, server_side=True)
        for server in self.servers:
            server.web = self
            Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        for server in self.servers:
            server.shutdown()
            server.server_close()

    def options(self, tls=False):
        url = f"https://127.0.0.1:{self.tls_port}/in" if tls else f"http://127.0.0.1:{self.port}/in"
        return {"type": "webhook", "url": url, "token_from": "LAB_SECRET"}

    def received(self):
        return list(self.rows)
