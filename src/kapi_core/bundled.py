"""Where the workflow, its profiles and the shipped studies are: in the wheel, or in a checkout."""

from kapi_core.sources import PACKAGE

ROOT = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parents[1]
SNAKEFILE = ROOT / "workflow" / "Snakefile"
PROFILES = ROOT / "profiles"
LESSON = ROOT / "config" / "config.yaml"
STUDIES = ROOT / "config" / "studies"
