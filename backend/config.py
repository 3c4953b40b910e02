"""The server's settings, read from `DTU_*` environment variables, and the layout of its data folder."""

import ipaddress
import re
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from dtu_engine.compute.runtime import available_cores

GB = 10**9
GENES_FILE = "genes.parquet"
"""In the folder of a reliability check."""
RESULT_FILE = "result.sqlite"
"""In the folder of an analysis, and in its archive."""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="DTU_", env_ignore_empty=True, frozen=True, validate_default=True)

    data_dir: Path = Path("dtu-data")
    host: str = "127.0.0.1"
    port: int = Field(8050, ge=0, le=65535)
    accounts: bool = False
    """Ask for accounts on loopback too. They cannot be turned off anywhere else."""
    public_url: str | None = None
    """The address that users see, where a reverse proxy stands in front. Its path is the prefix."""
    trusted_proxies: str = "127.0.0.1"
    session_days: float = Field(14, gt=0)
    folders_under: Path | None = None
    """If set, admins can open only server folders under this one."""
    max_upload_gb: float = Field(200, gt=0)
    max_unpacked_gb: float = Field(500, gt=0)
    min_free_gb: float = Field(1, ge=0)
    upload_expiry_hours: float = Field(168, gt=0)
    max_jobs: int = Field(2, ge=1)
    job_threads: int = Field(default_factory=available_cores, ge=1)
    job_niceness: int = Field(12, ge=0, le=19)
    """Jobs get what the server leaves, so that pages answer while they run."""
    job_memory_gb: float | None = Field(None, gt=0)
    scheduler: str | None = None
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().resolve()

    @field_validator("public_url")
    @classmethod
    def _plain_url(cls, url: str | None) -> str | None:
        if url is not None and not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w.~-]+)*/?", url, re.ASCII):
            raise ValueError("give an address such as https://lab.example.org/dtu")
        return url and url.rstrip("/")

    @property
    def prefix(self) -> str:
        """Empty, or a path such as `/dtu`."""
        return urlsplit(self.public_url or "").path

    @property
    def is_exposed(self) -> bool:
        """Whether anyone but this machine's own user is meant to reach the server."""
        return self.accounts or self.public_url is not None or not is_loopback(self.host)

    @property
    def database_file(self) -> Path:
        return self.data_dir / "dtu.sqlite"

    @property
    def address_file(self) -> Path:
        """Without accounts, the address that lets the server's own user in."""
        return self.data_dir / "address"

    @property
    def items_dir(self) -> Path:
        """One folder per finished item. A folder appears whole and never changes."""
        return self.data_dir / "items"

    @property
    def uploads_dir(self) -> Path:
        return self.data_dir / "uploads"

    @property
    def unpacked_dir(self) -> Path:
        """The contents of archives, kept between a preview and the job that follows it."""
        return self.data_dir / "unpacked"

    @property
    def work_dir(self) -> Path:
        """One folder per unfinished job, with what a second attempt can reuse."""
        return self.data_dir / "work"

    @property
    def scratch_dir(self) -> Path:
        """Emptied at every start."""
        return self.data_dir / "scratch"

    @property
    def logs_dir(self) -> Path:
        return self.data_dir / "logs"

    @property
    def index_dir(self) -> Path:
        """kallisto indexes and the hits of domain searches, which all jobs share."""
        return self.data_dir / "indexes"

    @property
    def folders(self) -> list[Path]:
        names = ("items", "uploads", "unpacked", "work", "scratch", "logs", "index")
        return [getattr(self, f"{name}_dir") for name in names]

    def make_folders(self) -> None:
        for folder in (self.data_dir, *self.folders):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
