"""The shared shreds in each form that bare shreds are saved in."""

import gzip
import io
import json
import struct
import tarfile
from base64 import b64encode, urlsafe_b64encode

from tests.sources.files.reading import (
    shreds,
    times,
)


def ar():
    members = [(b"//", b"odd"), *((b"s%d/" % n, shred) for n, shred in enumerate(shreds()))]
    return b"!<arch>\n" + b"".join(
        name.ljust(48) + b"%-10d`\n" % len(content) + content + b"\n" * (len(content) % 2)
        for name, content in members
    )


def tar(members=None):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as writer:
        for number, content in enumerate(members or shreds()):
            member = tarfile.TarInfo(f"slot/{number:0120}")
            member.size = len(content)
            writer.addfile(member, io.BytesIO(content))
    return archive.getvalue()


def prefixed(width, order):
    return b"".join(len(shred).to_bytes(width, order) + shred for shred in shreds())


def lines(spell):
    return "".join(
        spell(f"{t // 10**9}.{t % 10**9:09}", s) + "\n"
        for t, s in zip(times(), shreds(), strict=True)
    )


UNTIMED = {
    "ar": ar,
    "tar.gz": lambda: gzip.compress(tar()),
    "u16 big-endian": lambda: prefixed(2, "big"),
    "u32": lambda: prefixed(4, "little"),
    "u64": lambda: prefixed(8, "little"),
    "u64 big-endian": lambda: prefixed(8, "big"),
    "bincode": lambda: len(shreds()).to_bytes(8, "little") + prefixed(8, "little"),
    "joined": lambda: b"".join(shreds()),
    "json bytes": lambda: json.dumps([list(shred) for shred in shreds()], indent=1),
    "json base64": lambda: json.dumps([b64encode(shred).decode() for shred in shreds()]),
    "json wrapped": lambda: json.dumps({"result": {"shreds": [shred.hex() for shred in shreds()]}}),
    "hex": lambda: lines(lambda _, shred: shred.hex()),
    "0x hex": lambda: lines(lambda _, shred: f'"0x{shred.hex().upper()}",'),
    "base64": lambda: "# a comment\n" + lines(lambda _, shred: b64encode(shred).decode()),
    "url-safe base64": lambda: lines(lambda _, s: urlsafe_b64encode(s).decode().rstrip("=")),
}
TIMED = {
    "shred-core": lambda: b"".join(
        struct.pack("<QH", t, len(s)) + s for t, s in zip(times(), shreds(), strict=True)
    ),
    "tshark": lambda: lines(lambda time, shred: f"{time}\t{shred.hex()}"),
    "tshark with other traffic": lambda: lines(lambda t, s: f"{t}\t\n{t}\t0102\n{t}\t{s.hex(':')}"),
    "tshark with a header": lambda: "frame.time_epoch\tudp.payload\n" + TIMED["tshark"](),
    "spaced hex": lambda: lines(lambda time, shred: f"{time} {shred.hex(' ')}"),
    "comma and base64": lambda: lines(lambda time, shred: f"{time},{b64encode(shred).decode()}"),
    "json lines": lambda: lines(lambda time, s: f'{{"ts": {time}, "payload": "{s.hex()}"}}'),
    "tshark -T ek": lambda: lines(
        lambda t, s: (
            '{"index":{"_type":"doc"}}\n'
            + json.dumps(
                {
                    "timestamp": "1",
                    "layers": {
                        "frame": {"frame_frame_time_epoch": t},
                        "udp": {"udp_udp_payload": s.hex(":")},
                    },
                }
            )
        )
    ),
    "log": lambda: lines(lambda time, s: f"ts={time} shred={b64encode(s).decode()} from=peer"),
}
