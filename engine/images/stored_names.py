"""File names that are stored as bytes, with nothing to say what the bytes mean."""

from dataclasses import replace

from engine.images.encodings import OF_NAMES, guess_encoding
from engine.images.member import Member
from engine.images.paths import decode_path


def utf8_name(stored: bytes) -> tuple[str, bytes | None]:
    """The path of a file on disk or in a tar, and its stored bytes unless they are UTF-8."""
    path = decode_path(stored, "utf_8")
    return path, stored if "\ufffd" in path else None


def with_guessed_names(members: list[Member]) -> list[Member]:
    """Guess one encoding for all the names that came without one."""
    parts = {part for m in members if m.raw_path for part in m.raw_path.split(b"/")}
    if not parts:
        return members
    encoding = guess_encoding(b" ".join(sorted(p for p in parts if not p.isascii())), OF_NAMES)
    # Names in another encoding are next to never valid UTF-8, so that guess needs no check.
    return with_name_encoding(members, encoding, is_guess=encoding != "utf_8")


def with_name_encoding(
    members: list[Member], encoding: str, is_guess: bool = False
) -> list[Member]:
    def renamed(member: Member, stored: bytes) -> Member:
        path = decode_path(stored, encoding)
        return replace(member, path=path, raw_path=stored if is_guess else None)

    return [renamed(member, member.raw_path) if member.raw_path else member for member in members]
