include: "workflow/Snakefile"


# An included file's default target is not the default of the file that includes it.
rule default:
    default_target: True
    input:
        rules.all.input,
    localrule: True
