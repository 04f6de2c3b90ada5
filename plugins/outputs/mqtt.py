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
PLAIN_PORT = 1883
TLS_PORT = 8883
MOST_IN_FLIGHT = 20
MOST_LEVEL_CHARACTERS = 200


@dataclass(kw_only=True)
class MqttOutput(RemoteOutput):
    """Publishes each result as JSON with QoS 1, in order and at least once.

    Parameters
    ----------
    host : str
        The broker's name or address. It must speak MQTT 5.
    port : int, optional
        By default 8883 with TLS, and 1883 without.
    topic : str
        Where each result goes. It may hold {site}, {instrument}, {product}, {sample_id}, {property} and {status}.
    user : str, optional
        The name to log in with.
    password_from : str, optional
        The name of the credential or environment variable that holds that user's password.
    """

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
        _check_topic(self.topic)
        if self.password_from and not self.user:
            raise UsageError("password_from needs user")

    def destination(self) -> str:
        """The broker and the topic."""
        # Turning TLS on moves a broker from one usual port to the other.
        unusual_port = None if self.port in (PLAIN_PORT, TLS_PORT) else self.port
        return f"{self.host.lower()} {unusual_port} {self.topic}"

    def send(self, results: Sequence[Result]) -> Iterator[Sequence[Result]]:
        """Publish the results over one connection, and yield each that the broker has accepted."""
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion

        # Version 5, because under 3.1.1 a broker acknowledges even a message that its access rules discard.
        client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTProtocolVersion.MQTTv5, reconnect_on_failure=False)
        try:
            window = self._connect(client)
            # The first goes alone: if it is refused at each try, none of those after it get ahead of it.
            yield from self._publish(client, results[:1])
            for first in range(1, len(results), window):
                yield from self._publish(client, results[first : first + window])
        except OSError as error:
            raise DataError(f"cannot reach the broker {self.host}: {error.strerror or error}") from None
        finally:
            with suppress(OSError):
                client.disconnect()
                channel = client.socket()
                if channel:
                    channel.close()

    def _publish(self, client: "Client", results: Sequence[Result]) -> Iterator[Sequence[Result]]:
        """Send all the results, then wait for the broker's answer to each."""
        import orjson

        answers: dict[int, Any] = {}  # reason codes, by message ID

        def on_publish(_client: "Client", _data: Any, message_id: int, reason: Any, _properties: Any) -> None:
            answers[message_id] = reason

        client.on_publish = on_publish
        sent = []
        for result in results:
            message = {"site": self.site, **result._asdict()}
            topic = self._topic(message)
            receipt = client.publish(topic, orjson.dumps(message), qos=1)
            sent.append((result, topic, receipt.mid))
        self._wait(client, lambda: len(answers) >= len(sent))
        for result, topic, message_id in sent:
            if answers[message_id].is_failure:
                raise DataError(f"the broker refused a message to {topic}: {answers[message_id]}")
            yield [result]

    def _connect(self, client: "Client") -> int:
        """Return how many messages may await their acknowledgement."""
        import socket

        greeting: list[Any] = []

        def on_connect(_client: "Client", _data: Any, _flags: Any, reason: Any, properties: Any) -> None:
            greeting.extend((reason, properties))

        client.on_connect = on_connect
        client.connect_timeout = self.timeout_seconds
        encrypted = self.encrypts(self.host)
        if encrypted:
            client.tls_set_context(self.tls_context())
        if self.user:
            client.username_pw_set(self.user, self.secret("password_from"))
        usual_port = TLS_PORT if encrypted else PLAIN_PORT
        client.connect(self.host, self.port or usual_port)
        channel = client.socket()
        if isinstance(channel, socket.socket):
            channel.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._wait(client, lambda: bool(greeting))
        reason, properties = greeting
        if reason.is_failure:
            raise DataError(f"the broker {self.host} refused the connection: {reason}")
        return min(MOST_IN_FLIGHT, getattr(properties, "ReceiveMaximum", MOST_IN_FLIGHT))

    def _wait(self, client: "Client", done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + self.timeout_seconds
        while not done():
            seconds_left = deadline - time.monotonic()
            if seconds_left <= 0:
                raise DataError(f"the broker {self.host} did not answer within {self.timeout_seconds:g} s")
            error_code = client.loop(min(seconds_left, 1))
            if error_code and not done():
                raise DataError(f"the broker {self.host} closed the connection")

    def _topic(self, message: dict[str, Any]) -> str:
        return self.topic.format_map({name: _level(message[name]) for name in PLACEHOLDERS})


def _check_topic(topic: str) -> None:
    placeholders = [f"{{{name}}}" for name in PLACEHOLDERS]
    filled = topic
    for placeholder in placeholders:
        filled = filled.replace(placeholder, "_")
    if "{" in filled or "}" in filled:
        raise UsageError(f"the placeholders in a topic are {', '.join(placeholders)}")
    if not (filled.isprintable() and re.fullmatch(r"[^$+#][^+#]{0,500}", filled)):
        raise UsageError("topic must be one short line without the wildcards + and #, and not start with $")


def _level(text: str) -> str:
    """The text as one level of a topic, with whatever MQTT gives a meaning to or forbids percent-encoded."""
    characters = [
        quote(character, safe="") if character in "/+#$%" or not character.isprintable() else character
        for character in text[:MOST_LEVEL_CHARACTERS]
    ]
    return "".join(characters) or "_"


@hookimpl
def nird_outputs() -> list[type[Output]]:
    """Register the output `mqtt`."""
    return [MqttOutput]
