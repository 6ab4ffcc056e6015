import ssl
from functools import cache

import trustme

from keepwell.operations.outbound import guarded_http


def trusted_context(name, folder, monkeypatch):
    """For a server with a certificate in that name, from an authority that this process now trusts."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(context)
    authority.cert_pem.write_to_path(str(file := folder / "authority.pem"))
    monkeypatch.setenv("SSL_CERT_FILE", str(file))
    monkeypatch.setattr(guarded_http, "_tls", cache(guarded_http._tls.__wrapped__))  # it reads that variable once
    return context
