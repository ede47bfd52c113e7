from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TASK_FOLDERS = sorted(
    path.parent for place in ("examples", "src/coevolve/api/starters") for path in (ROOT / place).rglob("coevolve.yaml")
)
