"""The versions of a dataset's sample sheet. The newest is in its summary, and an edit adds one."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from backend.errors import NotFound
from backend.storage.models import EarlierSheetRow, ItemRow

Rows = list[dict[str, str]]


def sheet_rows_of(session: Session, dataset: ItemRow, version: int | None) -> Rows:
    """Of a dataset that is ready. Without a version, the newest."""
    assert dataset.summary is not None
    if version in (None, dataset.sheet_version):
        return dataset.summary["sheet"]
    rows = session.scalar(select(EarlierSheetRow.rows).filter_by(dataset_id=dataset.id, version=version))
    if rows is None:
        raise NotFound(
            f"The sheet of '{dataset.name}' has no version {version}. Its newest is {dataset.sheet_version}."
        )
    return rows


def add_version(session: Session, dataset: ItemRow, rows: Rows) -> None:
    assert dataset.summary is not None and dataset.sheet_version is not None
    # As items, since the order of the columns is part of a sheet.
    if [list(row.items()) for row in rows] != [list(row.items()) for row in dataset.summary["sheet"]]:
        session.add(
            EarlierSheetRow(dataset_id=dataset.id, version=dataset.sheet_version, rows=dataset.summary["sheet"])
        )
        dataset.summary = dataset.summary | {"sheet": rows}
        dataset.sheet_version += 1
