"""A task that runs in another Python, such as a virtualenv, puts its questions through an inherited socket."""

import os
import socket
import threading
from contextlib import suppress

import msgspec
from airflow.sdk.execution_time import comms
from pydantic import TypeAdapter

from dagward_airflow.runner.answers import Answers
from dagward_airflow.runner.failure import CannotRun


def answer_requests(own_end: socket.socket, answers: Answers) -> None:
    stream = own_end.makefile("rb")
    while length := stream.read(4):
        request = msgspec.msgpack.decode(stream.read(int.from_bytes(length, "big")), type=comms._RequestFrame)
        message = TypeAdapter(comms.ToSupervisor).validate_python(request.body)
        if isinstance(message, comms.ResendLoggingFD):
            frame = comms._ResponseFrame(request.id, comms.SentFDs(fds=[1]).model_dump())
            socket.send_fds(own_end, [frame.as_bytes()], [1])
            continue
        frame = comms._ResponseFrame(request.id, error=comms.ErrorResponse().model_dump())
        # The child gets the error, and `Answers` keeps the refusal.
        with suppress(CannotRun, Exception):
            answer = answers.send(message)
            frame = comms._ResponseFrame(request.id, answer and answer.model_dump(by_alias=True))
        own_end.sendall(frame.as_bytes())


def serve_children(answers: Answers) -> None:
    own_end, their_end = socket.socketpair()
    their_end.set_inheritable(True)
    os.environ["__AIRFLOW_SUPERVISOR_FD"] = str(their_end.detach())
    threading.Thread(target=answer_requests, args=(own_end, answers), daemon=True).start()
