"""Results published to an MQTT broker."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from nird import DataError, Output, RemoteOutput, Result, UsageError, hookimpl

if TYPE_CHECKING:
    from paho.mqtt.client import Client

PLACEHOLDERS = ("site", "instrument", "product", "sample_id", "property", "status")
MOST_IN_FLIGHT = 20
MOST_LEVEL_CHARACTERS = 200


@dataclass(kw_only=True)
class MqttOutput(RemoteOutput):
    """Publishes each result as JSON with QoS 1, in order and at least once."""

    name = "mqtt"

    host: str
    port: int | None = None
    topic: str = "nird/{instrument}/{property}"
    user: str | None = None
    password_from: str | None = None

    def __post_init__(self) -> None:
        self.require_library("paho", 'in nird\'s checkout, run pip install ".[mqtt]"')
        super().__post_init__()
        self.check_address(self.host, self.port)
        fixed = re.sub(r"\{(" + "|".join(PLACEHOLDERS) + r")\}", "_", self.topic)
        if "{" in fixed or "}" in fixed:
            raise UsageError(f"the placeholders in a topic are {', '.join(f'{{{name}}}' for name in PLACEHOLDERS)}")
        if not (fixed.isprintable() and re.fullmatch(r"[^$+#][^+#]{0,500}", fixed)):
            raise UsageError("topic must be one short line without the wildcards + and #, and not start with $")
        if self.password_from and not self.user:
            raise UsageError("password_from needs user")

    def destination(self) -> str:
        # Turning TLS on moves a broker from one usual port to the other.
        return f"{self.host.lower()} {None if self.port in (1883, 8883) else self.port} {self.topic}"

    def send(self, results: Sequence[Result]) -> Iterator[Sequence[Result]]:
        import orjson
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion

        # Version 5, because under 3.1.1 a broker acknowledges even a message that its access rules discard.
        client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTProtocolVersion.MQTTv5, reconnect_on_failure=False)
        answers: dict[int, Any] = {}
        client.on_publish = lambda _client, _data, number, reason, _properties: answers.update({number: reason})
        try:
            window = self._connect(client)
            # The first goes alone: if it is refused at each try, none of those after it get ahead of it.
            parts = [results[:1], *(results[first : first + window] for first in range(1, len(results), window))]
            for part in parts:
                answers.clear()
                messages = [{"site": self.site, **result._asdict()} for result in part]
                numbers = [client.publish(self._topic(each), orjson.dumps(each), qos=1).mid for each in messages]
                self._wait(client, lambda: len(answers) >= len(numbers))  # noqa: B023  (called at once)
                for result, message, number in zip(part, messages, numbers, strict=True):
                    if answers[number].is_failure:
                        raise DataError(f"the broker refused a message to {self._topic(message)}: {answers[number]}")
                    yield [result]
        except OSError as error:
            raise DataError(f"cannot reach the broker {self.host}: {error.strerror or error}") from None
        finally:
            with suppress(OSError):
                client.disconnect()
                if channel := client.socket():
                    channel.close()

    def _connect(self, client: "Client") -> int:
        """Return how many messages may await their acknowledgement."""
        import socket

        greeting: list[Any] = []
        client.on_connect = lambda _client, _data, _flags, reason, properties: greeting.extend((reason, properties))
        client.connect_timeout = self.timeout_seconds
        if encrypted := self.encrypts(self.host):
            client.tls_set_context(self.tls_context())
        if self.user:
            client.username_pw_set(self.user, self.secret("password_from"))
        client.connect(self.host, self.port or (8883 if encrypted else 1883))
        if isinstance(channel := client.socket(), socket.socket):
            channel.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._wait(client, lambda: bool(greeting))
        reason, properties = greeting
        if reason.is_failure:
            raise DataError(f"the broker {self.host} refused the connection: {reason}")
        return min(MOST_IN_FLIGHT, getattr(properties, "ReceiveMaximum", MOST_IN_FLIGHT))

    def _wait(self, client: "Client", done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + self.timeout_seconds
        while not done():
            if (left := deadline - time.monotonic()) <= 0:
                raise DataError(f"the broker {self.host} did not answer within {self.timeout_seconds:g} s")
            if client.loop(min(left, 1)) and not done():
                raise DataError(f"the broker {self.host} closed the connection")

    def _topic(self, message: dict[str, Any]) -> str:
        return self.topic.format_map({name: _level(message[name]) for name in PLACEHOLDERS})


def _level(text: str) -> str:
    """The text as one level of a topic, with whatever MQTT gives a meaning to or forbids percent-encoded."""
    kept = text[:MOST_LEVEL_CHARACTERS]
    return "".join(quote(each, safe="") if each in "/+#$%" or not each.isprintable() else each for each in kept) or "_"


@hookimpl
def nird_outputs() -> list[type[Output]]:
    return [MqttOutput]
