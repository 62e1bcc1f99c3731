"""The reader turns raw files, such as CSV, JSON, Parquet and workbooks, into typed Parquet, and accounts for every row.

Other packages use only the names below. `read_files` and `read_in_parts` read files whose columns are declared.
`sniff` and `guess_columns` work out such a declaration from one sample.
"""

from brewline.reader.batch import Parts, read_files, read_in_parts
from brewline.reader.members import name_members
from brewline.reader.model import (
    MAX_FILE_BYTES,
    FileReport,
    Member,
    NamedZone,
    RawFile,
    UnreadableFile,
    file_limit,
)
from brewline.reader.names import excerpt, fold
from brewline.reader.sniffing.columns import guess_columns
from brewline.reader.sniffing.opening import top_text
from brewline.reader.sniffing.sample import Guess, Sample, name_lines, sniff

__all__ = [
    "MAX_FILE_BYTES",
    "FileReport",
    "Guess",
    "Member",
    "NamedZone",
    "Parts",
    "RawFile",
    "Sample",
    "UnreadableFile",
    "excerpt",
    "file_limit",
    "fold",
    "guess_columns",
    "name_lines",
    "name_members",
    "read_files",
    "read_in_parts",
    "sniff",
    "top_text",
]
