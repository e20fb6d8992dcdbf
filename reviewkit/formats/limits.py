"""The largest input that is read. Anything past these is refused before it costs time or memory."""

MAX_FILE_BYTES = 1_000_000_000
MAX_FIELD_CHARACTERS = 1_000_000
MAX_NESTING = 50
MAX_COLUMNS = 2_000
MAX_SHEET_CELLS = 50_000_000

TOO_LARGE = f"The file is over the limit of {MAX_FILE_BYTES // 10**6:,} MB. Split it into smaller files."
TOO_LONG = f"A value is over the limit of {MAX_FIELD_CHARACTERS:,} characters. Shorten it."
TOO_DEEP = f"Values are nested deeper than the limit of {MAX_NESTING} levels. Flatten them."
TOO_WIDE = f"The table is over the limit of {MAX_COLUMNS:,} columns. Give each rating a row of its own."
