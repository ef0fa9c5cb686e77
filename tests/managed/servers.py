"""Stores as a provider runs them: TLS only, from a private authority, and with no superuser."""

import os
import pwd
import secrets
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import trustme

from tests.support.api import sql
from tests.support.processes import Daemon, free_port
from tests.support.waiting import eventually
from toolq_cli.stack.ports import listens
from toolq_cli.stack.programs import installed, server_programs

PGBOUNCER = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
PASSWORD = "hunter2"


class ManagedStores(ExitStack):
    """Postgres without pgvector, PgBouncer in transaction mode in front of it, and Redis."""

    def __init__(self):
        super().__init__()
        self._ports = {name: free_port() for name in ("postgres", "pgbouncer", "redis")}
        # Postgres and PgBouncer refuse to run as root, and nobody else may enter pytest's folders.
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self._identity = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self._identity = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        self._hand_over(self._folder)

        authority = trustme.CA()
        certificate = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
        self._own = self._write("own.pem", certificate.bytes().decode())
        self.authority = self._write("ca.pem", authority.cert_pem.bytes().decode())

    def start(self):
        self._start_redis()
        self._start_postgres()
        self._start_pgbouncer()

    @property
    def broker(self):
        server = f"rediss://:{PASSWORD}@127.0.0.1:{self._ports['redis']}"
        return f"{server}/0?ssl_ca_certs={self.authority}"

    def new_database(self):
        """Gives its owner's URLs: the direct one, and the one through PgBouncer."""
        name = f"test_{secrets.token_hex(4)}"
        self.administer(f"CREATE DATABASE {name} OWNER toolq")
        return self._url("toolq", "postgres", name), self._url("toolq", "pgbouncer", name)

    def _start_postgres(self):
        programs = (
            installed("Postgres without pgvector", "postgres-18", ["postgresql 18.*"]) / "bin"
        )
        password = self._write("password", PASSWORD)
        subprocess.run(
            [programs / "initdb", "--no-sync", "-EUTF8", "-Uadmin", f"--pwfile={password}", "data"],
            cwd=self._folder,
            env={},
            check=True,
            **self._identity,
        )
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": self._ports["postgres"],
            "unix_socket_directories": "",
            "hba_file": self._write("hba.conf", "hostssl all all 127.0.0.1/32 scram-sha-256"),
            "fsync": "off",
            "lc_messages": "C",
            "ssl": "on",
            "ssl_cert_file": self._own,
            "ssl_key_file": self._own,
        }
        options = [f"--{name}={value}" for name, value in settings.items()]
        postgres = self._serve(programs / "postgres", "-Ddata", *options)
        eventually(lambda: postgres.says("ready to accept connections"))
        self.administer(f"CREATE ROLE toolq LOGIN PASSWORD '{PASSWORD}'")

    def _start_pgbouncer(self):
        """Only the mode, addresses, passwords and TLS differ from its defaults."""
        users = self._write("users.txt", f'"toolq" "{PASSWORD}"\n')
        settings = f"""
            [databases]
            * = host=127.0.0.1 port={self._ports["postgres"]}
            [pgbouncer]
            pool_mode = transaction
            listen_addr = 127.0.0.1
            listen_port = {self._ports["pgbouncer"]}
            unix_socket_dir =
            auth_file = {users}
            client_tls_sslmode = require
            client_tls_cert_file = {self._own}
            client_tls_key_file = {self._own}
            server_tls_sslmode = verify-ca
            server_tls_ca_file = {self.authority}
        """
        pgbouncer = self._serve(PGBOUNCER, self._write("pgbouncer.ini", settings))
        eventually(lambda: pgbouncer.says("process up"))

    def _start_redis(self):
        settings = f"""
            bind 127.0.0.1
            port 0
            tls-port {self._ports["redis"]}
            tls-cert-file {self._own}
            tls-key-file {self._own}
            tls-auth-clients no
            requirepass {PASSWORD}
            save ""
        """
        self._serve(server_programs() / "redis-server", self._write("redis.conf", settings))
        eventually(lambda: listens(self._ports["redis"]))

    def _serve(self, *command):
        return self.enter_context(Daemon(command, cwd=self._folder, **self._identity))

    def administer(self, statement):
        sql(self._url("admin", "postgres", "postgres"), statement)

    def _url(self, role, server, database):
        address = f"{role}:{PASSWORD}@127.0.0.1:{self._ports[server]}/{database}"
        return f"postgresql://{address}?sslmode=verify-full&sslrootcert={self.authority}"

    def _write(self, name, text):
        path = self._folder / name
        path.touch(0o600)
        path.write_text(text)
        self._hand_over(path)
        return path

    def _hand_over(self, path):
        if self._identity:
            shutil.chown(path, self._identity["user"], self._identity["group"])
