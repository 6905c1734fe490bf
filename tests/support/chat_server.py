"""A real Chat Completions server on loopback that answers from a script and enforces the protocol's rules."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class HttpError:
    """Any response, sent as given: a str or bytes body as it is, anything else as JSON."""

    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


class HangUp:
    """Reads the request, then closes the connection without a reply."""


class ChatServer:
    """Each request takes the script's next item.

    An item is a list of `(tool, arguments)`, a str of prose, an HttpError, HangUp(), or a callable that takes the
    request body and returns one of those. Arguments given as a str are sent as they are, so they can be malformed.
    A request that breaks the protocol gets a 400, takes no item, and is named in `violations`.
    """

    provider = "openai-compatible"
    path = "/v1/chat/completions"

    def __init__(self, script):
        self.requests = []
        self.headers = []
        self.violations = []
        self._script = iter(script)
        self._lock = threading.Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.answer = self._answer
        self._thread = threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True)
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()
        self._thread.join()

    def _answer(self, path, headers, body):
        with self._lock:
            self.requests.append(body)
            self.headers.append(headers)
            number = len(self.requests)
            if path != self.path:
                return _error(404, f"No route {path}.")
            if violation := self.violation(body, headers):
                self.violations.append(violation)
                return _error(400, violation)
            item = next(self._script, _error(400, "The script has run out."))
        if callable(item):
            item = item(body)
        return item if isinstance(item, HttpError | HangUp) else HttpError(200, self.reply(item, body, number))

    def violation(self, body, headers):
        return _violation(body)

    def reply(self, item, request, number):
        return _completion(item, request, number)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        response = self.server.answer(self.path, self.headers, body)
        if isinstance(response, HangUp):
            return
        content = response.body if isinstance(response.body, str | bytes) else json.dumps(response.body)
        content = content.encode() if isinstance(content, str) else content
        self.send_response(response.status)
        for name, value in {"Content-Type": "application/json", **response.headers}.items():
            self.send_header(name, str(value))
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def _violation(body):
    if not body.get("model") or not body.get("messages"):
        return "A request needs a model and messages."
    if body.get("tools") == []:
        return "Tools, if given, may not be empty."
    for tool in body.get("tools", []):
        if tool.get("type") != "function" or tool["function"]["parameters"].get("type") != "object":
            return "A tool must be a function whose parameters are an object."
    awaited = []
    for message in body["messages"]:
        if message["role"] == "tool":
            if not awaited or message["tool_call_id"] != awaited.pop(0):
                return f"Result {message['tool_call_id']} does not answer the next open call."
        elif awaited:
            return f"Calls {awaited} have no result."
        else:
            awaited = [call["id"] for call in message.get("tool_calls") or []]
            if len(set(awaited)) < len(awaited):
                return "Two calls share an id."
        if not awaited and not isinstance(message.get("content"), str | list):
            return "A message without calls needs content."
    return f"Calls {awaited} have no result." if awaited else None


def _completion(item, request, number):
    if isinstance(item, str):
        message = {"role": "assistant", "content": item}
    else:
        calls = [
            {
                "id": f"call_{number}_{index}",
                "type": "function",
                "function": {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)},
            }
            for index, (name, given) in enumerate(item)
        ]
        message = {"role": "assistant", "content": None, "tool_calls": calls}
    ending = "tool_calls" if "tool_calls" in message else "stop"
    return {
        "id": f"chatcmpl-{number}",
        "object": "chat.completion",
        "model": request["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": ending}],
        "usage": {"prompt_tokens": len(json.dumps(request)) // 4, "completion_tokens": len(json.dumps(message)) // 4},
    }


def _error(status, message):
    return HttpError(status, {"error": {"message": message, "type": "invalid_request_error"}})
