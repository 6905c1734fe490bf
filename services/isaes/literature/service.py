"""The literature service."""

from isaes.runtime.service import Servicer
from isaes_protos.literature.v1.literature_pb2_api import LiteratureService


class LiteratureServicer(Servicer, LiteratureService):
    pass
