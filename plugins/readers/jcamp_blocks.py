"""A JCAMP-DX block as it is read, and the checks that nothing which it states has been lost."""

from dataclasses import dataclass, field

from nird import DataError

Block = dict[str, str]  # each record's value by its label

# A block with one of these holds a structure, peaks or raw data, in place of a spectrum.
_OTHER_CONTENT_LABELS = ("JCAMPCS", "ATOMLIST", "PEAKTABLE", "PEAKASSIGNMENTS", "RADATA")
_MOST_COUNT_DIGITS = 20


@dataclass
class RawBlock:
    """What stands between a ##TITLE and its ##END."""

    records: Block = field(default_factory=dict)
    tables: list[Block] = field(default_factory=list)  # each with the records of its page
    linked: list[Block] = field(default_factory=list)  # of an outermost block: those within it, at any depth
    is_link: bool = False  # it holds other blocks
    pages: int = 0

    def check_linked_count(self) -> None:
        """Refuse fewer linked blocks than ##BLOCKS states or, without it, than their ##BLOCK_ID numbers reach."""
        found = len(self.linked)
        stated = _count(self.records.get("BLOCKS", ""))
        if found < stated:
            raise DataError(f"it holds {found} blocks, but its header states {stated}")
        if self.linked and not stated:
            highest_id = max(_count(block.get("BLOCKID", "")) for block in self.linked)
            if found < highest_id:
                raise DataError(f"it holds {found} blocks, but one has ##BLOCK_ID={highest_id}")

    def check_page_count(self) -> None:
        """Refuse fewer tables than there are ##PAGE records, or than ##VAR_DIM gives for the pages' variable."""
        if "NTUPLES" not in self.records or not self.tables:
            return
        symbols = [symbol.strip() for symbol in self.records.get("SYMBOL", "").upper().split(",")]
        dimensions = dict(zip(symbols, self.records.get("VARDIM", "").split(","), strict=False))
        page_symbol = self.records.get("PAGE", "").partition("=")[0].strip().upper()
        stated = max(self.pages, _count(dimensions.get(page_symbol, "")))
        if len(self.tables) < stated:
            raise DataError(f"it states {stated} pages, but has tables for {len(self.tables)}")

    def has_lost_its_table(self) -> bool:
        """Whether it holds nothing, and does not say that it is something other than a spectrum."""
        if self.tables or self.is_link or any(label in self.records for label in _OTHER_CONTENT_LABELS):
            return False
        data_type = self.records.get("DATATYPE", "").upper()
        return "NPOINTS" in self.records or not data_type or "SPECTRUM" in data_type


def _count(text: str) -> int:
    """The whole number that a record states, or else 0."""
    text = text.strip()
    return int(text[:_MOST_COUNT_DIGITS]) if text.isdecimal() else 0
