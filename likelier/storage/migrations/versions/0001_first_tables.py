"""Studies, trials, reports, analyses, and the service's uploads and jobs."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, ForeignKey, Integer, LargeBinary, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "likelier_studies",
        Column("id", Integer, primary_key=True),
        Column("name", Text, nullable=False, unique=True),
        Column("settings", Text, nullable=False),
        Column("edition", Integer, nullable=False),
        Column("revision", BigInteger, nullable=False),
        Column("streams", BigInteger, nullable=False),
        Column("created_at", Double, nullable=False),
        Column("recovered_at", Double, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "likelier_trials",
        Column("study_id", Integer, ForeignKey("likelier_studies.id"), primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("revision", BigInteger, nullable=False),
        Column("state", Text, nullable=False),
        Column("params", Text, nullable=False),
        Column("value", Text, nullable=False),
        Column("details", Text, nullable=False),
    )
    op.create_index("likelier_trials_by_revision", "likelier_trials", ["study_id", "revision"])
    op.create_table(
        "likelier_reports",
        Column("study_id", Integer, ForeignKey("likelier_studies.id"), primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("step", BigInteger, primary_key=True),
        Column("revision", BigInteger, nullable=False),
        Column("value", Text, nullable=False),
    )
    op.create_index("likelier_reports_by_revision", "likelier_reports", ["study_id", "revision"])
    op.create_table(
        "likelier_analyses",
        Column("name", Text, primary_key=True),
        Column("version", Integer, primary_key=True),
        Column("token", Text, nullable=False, unique=True),
        Column("kind", Text, nullable=False),
        Column("saved_at", Double, nullable=False),
        Column("document", Text, nullable=False),
        Column("data", LargeBinary, nullable=False),
    )
    op.create_table(
        "likelier_uploads",
        Column("id", Text, primary_key=True),
        Column("uploaded_at", Double, nullable=False),
        Column("document", Text, nullable=False),
        Column("data", LargeBinary, nullable=False),
    )
    op.create_table(
        "likelier_jobs",
        Column("id", Text, primary_key=True),
        Column("kind", Text, nullable=False),
        Column("name", Text, nullable=False),
        Column("upload_id", Text, nullable=False),
        Column("settings", Text, nullable=False),
        Column("state", Text, nullable=False),
        Column("progress", Double, nullable=False),
        Column("message", Text, nullable=False),
        Column("version", Integer),
        Column("created_at", Double, nullable=False),
        Column("attempt", Integer, nullable=False),
        Column("claim", Text),
        Column("renewed_at", Double, nullable=False),
    )
