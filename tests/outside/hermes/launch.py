"""Runs Hermes's gateway against the fake Discord: launch.py API_URL GATEWAY_URL.

Its config.yaml leads it to the fake Telegram.
"""

import sys

import discord
import yarl


def stay_on_loopback(event: str, args: tuple[object, ...]) -> None:
    """Fails a look-up of any other host, such as a check for updates, and a connection to one."""
    if event == "socket.connect" and isinstance(args[1], tuple) and args[1][0] != "127.0.0.1":
        raise OSError(f"{args[1]!r} is not on loopback")
    if event == "socket.getaddrinfo" and args[0] not in ("127.0.0.1", b"127.0.0.1"):
        raise OSError(f"{args[0]!r} is not on loopback")


async def no_addresses() -> list[str]:
    return []


def main() -> None:
    api_url, gateway_url = sys.argv[1:]
    sys.addaudithook(stay_on_loopback)
    discord.http.Route.BASE = api_url
    discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(gateway_url)

    # Hermes reads its arguments as it is imported.
    sys.argv = ["hermes", "gateway", "run"]
    from hermes_cli.main import main as hermes
    from plugins.platforms.telegram import adapter, telegram_network

    # It would look Telegram's addresses up over DNS-over-HTTPS, whatever its settings.
    adapter.discover_fallback_ips = telegram_network.discover_fallback_ips = no_addresses
    hermes()


if __name__ == "__main__":
    main()
