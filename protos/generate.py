"""Writes the generated code beside each .proto file; with --check, only says whether it is current."""

import re
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

import google.api.annotations_pb2
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet, MethodDescriptorProto
from grpc_tools import protoc

ROOT = Path(__file__).parent
INCLUDES = [ROOT, files("grpc_tools") / "_proto", Path(google.api.annotations_pb2.__file__).parents[2]]


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        wanted = generate(Path(scratch))
    stale = {
        path: text for path, text in wanted.items() if not (ROOT / path).exists() or (ROOT / path).read_text() != text
    }
    if "--check" in sys.argv:
        for path in stale:
            print(f"protos/{path} is out of date; run `make protos`.")
        return bool(stale)
    for path, text in stale.items():
        (ROOT / path).write_text(text)
    return 0


def generate(out: Path) -> dict[Path, str]:
    sources = sorted(ROOT.rglob("*.proto"))
    options = [f"-I{folder}" for folder in INCLUDES] + [
        f"--{kind}_out={out}" for kind in ("python", "pyi", "grpc_python")
    ]
    if protoc.main(["protoc", *options, f"--descriptor_set_out={out / 'set'}", *map(str, sources)]):
        raise SystemExit(1)
    wanted = {path.relative_to(out): path.read_text() for path in out.rglob("*.py*")}
    for proto in FileDescriptorSet.FromString((out / "set").read_bytes()).file:
        path = Path(proto.name)
        wanted |= {folder / "__init__.py": "" for folder in path.parents[:2]}
        if proto.service:
            wanted[path.with_name(f"{path.stem}_pb2_api.py")] = interface(proto)
        else:
            del wanted[path.with_name(f"{path.stem}_pb2_grpc.py")]
    return wanted


def interface(proto: FileDescriptorProto) -> str:
    """One typed protocol for each service, which its servicer and its clients both satisfy."""
    methods = [method for service in proto.service for method in service.method]
    packages = {"common"} | {name.split(".")[2] for m in methods for name in (m.input_type, m.output_type)}
    lines = [f"# Generated from {proto.name} by protos/generate.py. Do not edit."]
    lines += ["from collections.abc import AsyncIterator", "from typing import Protocol", ""]
    lines += [f"from isaes_protos.{package}.v1 import {package}_pb2" for package in sorted(packages)]
    for service in proto.service:
        lines += ["", "", f"class {service.name}(Protocol):", *map(signature, service.method)]
    return "\n".join(lines) + "\n"


def signature(method: MethodDescriptorProto) -> str:
    def annotation(message: str, streamed: bool) -> str:
        _, _, package, _, name = message.split(".")
        return f"AsyncIterator[{package}_pb2.{name}]" if streamed else f"{package}_pb2.{name}"

    name = re.sub(r"(?<!^)(?=[A-Z])", "_", method.name).lower()
    request = annotation(method.input_type, method.client_streaming)
    response = annotation(method.output_type, method.server_streaming)
    define = "def" if method.server_streaming else "async def"
    return f"    {define} {name}(self, request: {request}, actor: common_pb2.Actor, /) -> {response}: ..."


if __name__ == "__main__":
    sys.exit(main())
