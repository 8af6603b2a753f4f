"""Sizes past which input is refused at once, rather than read into memory."""

MAX_WIDTH = 2**24  # values in one row
MAX_LINE_BYTES = 2**26  # one line of a text file
MAX_HEADER_BYTES = 2**26  # an NPY or safetensors header
MAX_FOOTER_BYTES = 2**29  # Parquet metadata
MAX_BATCH_BYTES = 2**31  # what must be read whole: one row, or a Fortran-order array in a pipe or archive
MAX_DOCUMENT_BYTES = 2**29  # a JSON document, which is parsed whole
