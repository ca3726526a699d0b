"""Passes one event to the warm child: `python -I -S relay_client.py FOLDER HOST EVENT`.

Every event pays for this script's start, so it imports only what is built in. It exits with 1, and
leaves its input unread, if no child is listening; `relay.py` then starts one.
"""

import _socket
import posix
import sys

#: A child that has not taken the call by then is replaced.
GREETING_SECONDS = 3
#: Longer than any command that a session runs for the user.
ANSWER_SECONDS = 30


def _receive(channel: _socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        piece = channel.recv(size - len(data))
        if not piece:
            raise ConnectionError
        data += piece
    return data


def _receive_message(channel: _socket.socket) -> bytes:
    """Messages are framed as `multiprocessing.connection` frames them."""
    return _receive(channel, int.from_bytes(_receive(channel, 4)))


def main(folder: str, host: str, event: str, *_: str) -> int:
    """The `live` target of Pi and omp."""
    channel = _socket.socket(_socket.AF_UNIX)
    try:
        posix.chdir(folder)  # a socket's path may have only about a hundred bytes
        channel.settimeout(GREETING_SECONDS)
        channel.connect(host)
        _receive_message(channel)
    except OSError:
        return 1
    try:
        message = event.encode() + b"\n" + sys.stdin.buffer.read()
        channel.settimeout(ANSWER_SECONDS)
        channel.sendall(len(message).to_bytes(4) + message)
        sys.stdout.buffer.write(_receive_message(channel))
        sys.stdout.buffer.flush()
    except OSError:
        pass  # the agent carries on
    return 0


if __name__ == "__main__":
    posix._exit(main(*sys.argv[1:]))  # finalising the interpreter would take a millisecond
