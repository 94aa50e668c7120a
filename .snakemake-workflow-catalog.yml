usage:
  mandatory-flags:
    desc: >-
      Install kapi into Snakemake's environment first (`pip install .` in a clone), since the rules
      call it, and use its profile, without which every job starts a process of its own.
    flags: --workflow-profile profiles/default
  software-stack-deployment:
    conda: false
    apptainer: false
    apptainer+conda: false
  report: true
