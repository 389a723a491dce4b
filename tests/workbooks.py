"""Writers of the workbook formats that openpyxl cannot write."""

import struct
import zipfile
from pathlib import Path

import numpy as np


def encode_xlsb_record(record_type, payload=b""):
    """Return a BIFF12 record. `payload` must be shorter than 128 bytes."""
    prefix = [record_type] if record_type < 128 else [record_type % 128 + 128, record_type // 128]
    return bytes([*prefix, len(payload)]) + payload


def encode_xlsb_string(value):
    return struct.pack("<I", len(value)) + value.encode("utf-16-le")


def write_xlsb(path, rows, sheet_kinds):
    """Write a minimal .xlsb with one sheet per item of `sheet_kinds`: worksheet or chartsheet."""
    extent = struct.pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1)
    worksheet = [(129,), (148, extent), (145,)]
    for row_index, row in enumerate(rows):
        worksheet.append((0, struct.pack("<I13x", row_index)))
        for column_index, value in enumerate(row):
            worksheet.append((6, struct.pack("<II", column_index, 0) + encode_xlsb_string(value)))
    records = {"worksheet": [*worksheet, (146,), (130,)], "chartsheet": [(129,), (130,)]}
    namespace = "http://schemas.openxmlformats.org"
    workbook, relationships = [(131,), (143,)], ""
    with zipfile.ZipFile(path, "w") as archive:
        for number, kind in enumerate(sheet_kinds, 1):
            target = f"{kind}s/sheet{number}.bin"
            names = encode_xlsb_string(f"rId{number}") + encode_xlsb_string(f"{kind}{number}")
            workbook.append((156, struct.pack("<II", 0, number) + names))
            relationships += (
                f'<Relationship Id="rId{number}" Target="{target}" '
                f'Type="{namespace}/officeDocument/2006/relationships/{kind}"/>'
            )
            archive.writestr(
                f"xl/{target}", b"".join(encode_xlsb_record(*item) for item in records[kind])
            )
        workbook += [(144,), (157, bytes(26)), (132,)]
        archive.writestr(
            "xl/workbook.bin", b"".join(encode_xlsb_record(*item) for item in workbook)
        )
        template = (
            f'<Relationships xmlns="{namespace}/package/2006/relationships">%s</Relationships>'
        )
        archive.writestr("xl/_rels/workbook.bin.rels", template % relationships)
        archive.writestr(
            "_rels/.rels",
            template % f'<Relationship Id="rId1" Target="xl/workbook.bin" '
            f'Type="{namespace}/officeDocument/2006/relationships/officeDocument"/>',
        )


def write_encrypted_workbook(path):
    """Write the compound file in which Excel stores a workbook that has a password."""
    free, end = 0xFFFFFFFF, 0xFFFFFFFE
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H6x10I", 62, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, end, 0, end, 0, 0
    )
    allocation = struct.pack("<18I", 0xFFFFFFFD, end, *range(3, 10), end, *range(11, 18), end)
    entries = [
        ("Root Entry", 5, free, 1, end, 0),
        ("EncryptionInfo", 2, 2, free, 2, 4096),
        ("EncryptedPackage", 2, free, free, 10, 4096),
    ]
    directory = b"".join(
        name.encode("utf-16-le").ljust(64, b"\0")
        + struct.pack("<HBB3I36xIQ", 2 * len(name) + 2, kind, 1, free, right, child, start, size)
        for name, kind, right, child, start, size in entries
    )
    sectors = [
        header.ljust(512, b"\xff"),
        allocation.ljust(512, b"\xff"),
        directory.ljust(512, b"\0"),
    ]
    Path(path).write_bytes(b"".join(sectors) + np.random.default_rng(0).bytes(8192))
