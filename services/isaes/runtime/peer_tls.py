"""Mutual TLS between services. A certificate names its service, so it holds at whatever address a replica has."""

import ssl
from dataclasses import dataclass

import grpc

from isaes.runtime.settings import Settings
from isaes.sdk.errors import BadInput


@dataclass(frozen=True)
class PeerTls:
    client: grpc.ChannelCredentials
    server: grpc.ServerCredentials


def peer_tls(settings: Settings) -> PeerTls | None:
    certificate, key, authority = settings.peer_cert, settings.peer_key, settings.peer_ca
    if not (certificate or key or authority):
        return None
    if not (certificate and key and authority):
        raise BadInput("Mutual TLS needs all of PF_ISAES_PEER_CERT, PF_ISAES_PEER_KEY and PF_ISAES_PEER_CA.")
    try:
        # gRPC would take bad files without a word, and fail at each connection.
        ssl.create_default_context(cafile=authority).load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise BadInput(
            f"{certificate}, {key} and {authority} must be a PEM certificate, its unencrypted key and the certificate "
            f"of its authority: {error}."
        ) from None
    chain, private, trusted = certificate.read_bytes(), key.read_bytes(), authority.read_bytes()
    return PeerTls(
        grpc.ssl_channel_credentials(trusted, private, chain),
        grpc.ssl_server_credentials([(private, chain)], trusted, require_client_auth=True),
    )
