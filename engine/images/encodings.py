"""The encodings in which label files and zip file names arrive."""

from charset_normalizer import from_bytes

from engine.errors import InputError

ENCODINGS = {
    "utf_8": "Unicode (UTF-8)",
    "utf_16": "Unicode (UTF-16)",
    "cp1252": "Western (Windows)",
    "cp850": "Western (DOS, zip)",
    "cp437": "US (DOS, zip)",
    "mac_roman": "Western (Mac)",
    "cp1250": "Central European (Windows)",
    "cp852": "Central European (DOS, zip)",
    "cp1251": "Cyrillic (Windows)",
    "cp866": "Cyrillic (DOS, zip)",
    "cp1253": "Greek (Windows)",
    "cp737": "Greek (DOS, zip)",
    "cp1254": "Turkish (Windows)",
    "cp857": "Turkish (DOS, zip)",
    "cp1255": "Hebrew (Windows)",
    "cp862": "Hebrew (DOS, zip)",
    "cp1256": "Arabic (Windows)",
    "cp720": "Arabic (DOS, zip)",
    "cp874": "Thai",
    "cp932": "Japanese (Shift JIS)",
    "gb18030": "Simplified Chinese (GBK)",
    "cp950": "Traditional Chinese (Big5)",
    "cp949": "Korean",
}
# Guessing among fewer is right more often. The others can still be chosen. The likeliest is first.
EAST_ASIAN = ["cp932", "gb18030", "cp949", "cp950"]
OF_ZIP_NAMES = ["utf_8", "cp850", "cp866", *EAST_ASIAN]
OF_TEXT = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252", "cp1251", *EAST_ASIAN]


def guess_encoding(data: bytes, among: list[str]) -> str:
    """A few names are too little to tell a language by, so the order of `among` settles ties."""
    guesses = [
        (name != "utf_8", round(match.chaos, 2), among.index(name))
        for match in from_bytes(data, cp_isolation=among, threshold=10)
        for name in match.could_be_from_charset
    ]
    if not guesses:
        raise InputError("The text is in no known encoding. Save it as UTF-8.")
    return among[min(guesses)[-1]]
