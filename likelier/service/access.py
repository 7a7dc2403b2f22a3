"""Who may use a server: the token, the cookie that a browser trades it for, and the names that it answers to."""

import hmac
import os
import re
import time
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address

from likelier.errors import InputError

TOKEN_VARIABLE = "LIKELIER_TOKEN"
SESSION_SECONDS = 14 * 86_400

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::\d{1,5})?", re.ASCII)


def token_from_environment() -> str | None:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if token and not re.fullmatch(r"[ -~]{1,1000}", token):
        raise InputError(f"${TOKEN_VARIABLE} goes into a header, so it is up to 1,000 printable ASCII characters.")
    return token or None


def is_loopback(host: str) -> bool:
    return host == "localhost" or ((address := _address(host)) is not None and address.is_loopback)


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def _host_name(header: str) -> str | None:
    return (found := _HOST.fullmatch(header.lower())) and (found[1] or found[2])


class Access:
    """Sessions are signed with the token and kept nowhere. They outlast a restart, and end when the token changes."""

    def __init__(self, token: str, host: str = "127.0.0.1", other_names: Iterable[str] = ()) -> None:
        self._token = token.encode()
        self._public = not is_loopback(host)
        self._names = {"localhost", "127.0.0.1", host.lower()}
        for name in other_names:
            if (plain := _host_name(name)) is None:
                raise InputError(f"--allow-host takes a name such as likelier.example.org, not {name!r}.")
            self._names.add(plain)

    def answers_to(self, host_header: str) -> bool:
        """A strange name may be a web page's own, pointed here to get round the browser. An address cannot be."""
        if (name := _host_name(host_header)) is None:
            return False
        return name in self._names or is_loopback(name) or (self._public and _address(name) is not None)

    def is_token(self, text: str) -> bool:
        return hmac.compare_digest(text.strip().encode(errors="replace"), self._token)

    def new_session(self) -> str:
        return self._signed(str(int(time.time()) + SESSION_SECONDS))

    def is_session(self, cookie: str) -> bool:
        found = re.fullmatch(r"([0-9]{1,12})\.[0-9a-f]{64}", cookie)
        return found is not None and hmac.compare_digest(cookie, self._signed(found[1])) and int(found[1]) > time.time()

    def _signed(self, expiry: str) -> str:
        return f"{expiry}.{hmac.digest(self._token, f'session until {expiry}'.encode(), 'sha256').hex()}"


def cookie_name(host_header: str) -> str:
    """Browsers share cookies between the ports of a host, where two servers would sign each other's users out."""
    port = host_header.rpartition(":")[2]
    return f"likelier_{port}" if port.isdecimal() else "likelier"
