"""A handler for aiosmtpd that keeps mail in a Maildir, and refuses or delays some of it as mail_server.hpp says."""
import asyncio
from pathlib import Path

from aiosmtpd.handlers import Mailbox


class Handler(Mailbox):
    def is_open(self, gate):
        return (Path(self.mail_dir).parent / f"{gate}.open").exists()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("gone") and not self.is_open("gone"):
            return "550-5.1.1 the mailbox was removed\r\n550 5.1.1 no such user"
        if address.startswith("busy") and not self.is_open("busy"):
            return "451 4.7.1 try again later"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if b"VIRUS" in envelope.content:
            return "554 5.7.1 the content is refused"
        reply = await super().handle_DATA(server, session, envelope)
        while "slow@localhost" in envelope.rcpt_tos and not self.is_open("slow"):
            await asyncio.sleep(0.02)
        return reply
