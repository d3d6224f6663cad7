"""Certificates, a Redis that takes only TLS, and the programs that `make tls-build` makes."""

import subprocess
from pathlib import Path

from support.client import unique
from support.processes import BUILD
from support.servers import LOOPBACK, AclRedis

TLS_BUILD = BUILD / "tls"


def with_tls(daemon):
    """Return a daemon, not yet started, with its program taken from the build that has TLS."""
    program = TLS_BUILD / Path(daemon.command[0]).name
    assert program.exists(), f"{program} is missing; run: make tls-build"
    daemon.command[0] = str(program)
    return daemon


def openssl(*words):
    command = ["openssl", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


class Authority:
    """A root CA of its own."""

    def __init__(self, folder):
        self._folder = folder
        self.certificate, self._key = self._make("-addext", "keyUsage=keyCertSign")

    def issue(self, names=f"IP:{LOOPBACK}"):
        """Return the files of a new certificate, for a server or a client, and of its key."""
        extensions = ["-addext", f"subjectAltName={names}", "-addext", "basicConstraints=CA:false"]
        return self._make("-CA", self.certificate, "-CAkey", self._key, *extensions)

    def expire(self, certificate, key):
        """Replace a certificate by one that has ended the moment it began."""
        request = certificate.with_suffix(".csr")
        openssl(
            "x509",
            "-x509toreq",
            "-in",
            certificate,
            "-key",
            key,
            "-copy_extensions",
            "copy",
            "-ext",
            "subjectAltName",
            "-out",
            request,
        )
        signer = ["-CA", self.certificate, "-CAkey", self._key]
        openssl(
            "x509",
            "-req",
            "-in",
            request,
            "-copy_extensions",
            "copy",
            *signer,
            "-days",
            0,
            "-out",
            certificate,
        )

    def _make(self, *options):
        name = unique("tls")
        certificate, key = self._folder / f"{name}.crt", self._folder / f"{name}.key"
        request = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        openssl(*request, "-subj", f"/CN={name}", *options, "-out", certificate, "-keyout", key)
        return certificate, key


class TlsRedis(AclRedis):
    """Its port takes only TLS, and only from clients with a certificate of `authority`."""

    def __init__(self, folder, authority, *options, identity=None):
        self._authority = authority.certificate
        self._identity = identity or authority.issue()
        super().__init__(folder, *options)
        self.command += map(str, self.tls_options(self.port))
        self.tcp_url = f"rediss://{LOOPBACK}:{self.port}"

    def tls_options(self, port):
        certificate, key = self._identity
        options = ["--port", 0, "--tls-port", port, "--tls-replication", "yes"]
        options += ["--tls-cert-file", certificate, "--tls-key-file", key]
        return [*options, "--tls-ca-cert-file", self._authority]
