"""Generated blocks in Markdown files, between ``<!-- name -->`` and ``<!-- /name -->``."""


def fill_block(text: str, name: str, body: str) -> str:
    """Return `text` with the content of the block `name` replaced by `body`."""
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    if text.count(start) != 1 or text.count(end) != 1:
        raise ValueError(f"text must contain exactly one block from {start} to {end}.")
    return f"{text.partition(start)[0]}{start}\n\n{body}\n\n{end}{text.partition(end)[2]}"
