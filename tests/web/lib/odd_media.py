"""Writes pictures and sounds that decoders disagree on. NAME.expected holds RGBA bytes, or float samples."""

import audioop
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, PngImagePlugin

FOLDER = Path(sys.argv[1])
CASES = Path(__file__).parent / "media-cases"
ADAM7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]
RATE = 16000


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def interlaced_png(values, colour_type, depth):
    """Pillow reads these, but does not write them."""

    def packed(row):
        bits = np.unpackbits(row.astype(">u2").reshape(-1, 1).view(np.uint8), axis=1)
        return b"\0" + np.packbits(bits[:, 16 - depth :]).tobytes()

    rows = b"".join(packed(row) for x, y, across, down in ADAM7 for row in values[y::down, x::across])
    header = struct.pack(">IIBBBBB", values.shape[1], values.shape[0], depth, colour_type, 0, 0, 1)
    chunks = [(b"IHDR", header), (b"IDAT", zlib.compress(rows)), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*chunk) for chunk in chunks)


def write_pictures():
    values = np.random.default_rng(0).integers(0, 256, (18, 26, 3), np.uint8)
    photo = Image.fromarray(values)
    profile = Image.open(CASES / "swapped_profile.png").info["icc_profile"]
    exif = Image.Exif()
    for extension in ["jpg", "png", "webp"]:
        photo.save(FOLDER / f"profile.{extension}", icc_profile=profile)
        for orientation in range(1, 9):
            exif[0x0112] = orientation
            photo.save(FOLDER / f"turned-{orientation}.{extension}", exif=exif)
    gamma = PngImagePlugin.PngInfo()
    gamma.add(b"gAMA", struct.pack(">I", 100_000))
    photo.save(FOLDER / "gamma.png", pnginfo=gamma)
    photo.save(FOLDER / "progressive.jpg", progressive=True)
    photo.save(FOLDER / "restarts.jpg", restart_marker_blocks=1)
    photo.save(FOLDER / "lossless.webp", lossless=True)
    photo.save(FOLDER / "plain.bmp")
    photo.save(FOLDER / "plain.gif")
    plain = (FOLDER / "gamma.png").read_bytes()
    (FOLDER / "late-exif.png").write_bytes(plain[:-12] + png_chunk(b"eXIf", exif.tobytes()[6:]) + plain[-12:])
    (FOLDER / "interlaced-2-bit.png").write_bytes(interlaced_png(values[..., 0] >> 6, 0, 2))
    (FOLDER / "interlaced-16-bit.png").write_bytes(interlaced_png(values.astype(int) * 257, 2, 16))
    for name in ["turned.webp", "swapped_profile.png"]:
        (FOLDER / name).write_bytes((CASES / name).read_bytes())
    for path in list(FOLDER.iterdir()):
        upright = ImageOps.exif_transpose(Image.open(path)).convert("RGBA")
        Path(f"{path}.expected").write_bytes(upright.tobytes())


def wav(data, tag=1, width=2, bits=16, container=b"RIFF", size=None, extensible=False):
    order = ">" if container == b"RIFX" else "<"
    fields = struct.pack(f"{order}HHIIHH", 0xFFFE if extensible else tag, 1, RATE, RATE * width, width, bits)
    fields += struct.pack("<HHIH14x", 22, bits, 4, tag) if extensible else b""
    if container == b"riff":
        guid = bytes.fromhex("f3acd3118cd100c04f8edb8a")
        chunks = [(b"fmt ", fields), (b"data", data)]
        body = b"".join(name + guid + struct.pack("<Q", 24 + len(part)) + part for name, part in chunks)
        start = b"riff" + bytes.fromhex("2e91cf11a5d628db04c10000") + struct.pack("<Q", 40 + len(body))
        return start + b"wave" + guid + body

    def chunk(name, part, stated=None):
        return name + struct.pack(f"{order}I", len(part) if stated is None else stated) + part + b"\0" * (len(part) % 2)

    before, after = chunk(b"note", b"odd"), chunk(b"LIST", b"INFO") if size is None else b""
    if container in (b"RF64", b"BW64"):
        before, size = chunk(b"ds64", struct.pack("<QQQI", 0, len(data), len(data) // width, 0)), 0xFFFFFFFF
    return chunk(container, b"WAVE" + before + chunk(b"fmt ", fields) + chunk(b"data", data, size) + after)


def write_sounds():
    tone = 0.5 * np.sin(2 * np.pi * 440 * np.arange(1600) / RATE)
    short, long = (tone * 2**15).astype("<i2"), (tone * 2**23).astype("<i4")
    codes = (CASES / "mulaw.wav").read_bytes()[44:]
    sounds = {
        "a-law": (wav(codes, 6, 1, 8), np.frombuffer(audioop.alaw2lin(codes, 2), "<i2") / 2**15),
        "mulaw": ((CASES / "mulaw.wav").read_bytes(), np.frombuffer(audioop.ulaw2lin(codes, 2), "<i2") / 2**15),
        "20-in-3-bytes": (wav((long & ~15).view("u1").reshape(-1, 4)[:, :3].tobytes(), 1, 3, 20), (long & ~15) / 2**23),
        "24-low-in-4-bytes": (wav(long.tobytes(), 1, 4, 24), long / 2**23),
        "64-bit": (wav((long.astype("<i8") << 40).tobytes(), 1, 8, 64), long / 2**23),
        "extensible-float": (wav(tone.astype("<f4").tobytes(), 3, 4, 32, extensible=True), tone),
        "big-endian": (wav(short.astype(">i2").tobytes(), container=b"RIFX"), short / 2**15),
        "big-endian-24": (wav(long.view("u1").reshape(-1, 4)[:, 2::-1].tobytes(), 1, 3, 24, b"RIFX"), long / 2**23),
        "rf64": (wav(short.tobytes(), container=b"RF64"), short / 2**15),
        "bw64": (wav(short.tobytes(), container=b"BW64"), short / 2**15),
        "wave64": (wav(short.tobytes(), container=b"riff"), short / 2**15),
        "streamed": (wav(short.tobytes(), size=0x7FFFF000), short / 2**15),
    }
    for name, dtype in [("pcm12", "<i2"), ("pcm24_in_4_bytes", "<i4")]:
        file = (CASES / f"{name}.wav").read_bytes()
        sounds[name] = (file, np.frombuffer(file[44:], dtype) / -float(np.iinfo(dtype).min))
    for name, (file, samples) in sounds.items():
        (FOLDER / f"{name}.wav").write_bytes(file)
        (FOLDER / f"{name}.wav.expected").write_bytes(samples.astype("<f4").tobytes())
    (FOLDER / "adpcm.wav").write_bytes(wav(codes, 0x11, 256, 4))


write_pictures()
write_sounds()
