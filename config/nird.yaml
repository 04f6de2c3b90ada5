# An example for `nird run`. Try it with `nird check --config nird.yaml`; docs/configuration.md has every key.
# Relative paths start at this file's folder.

state_dir: /var/lib/nird              # the store; it must be on a local disk
# plugin_dirs: [plugins.d]            # folders of your own plugin files

instruments:
  # The master: the instrument that the model was calibrated on.
  lab:
    watch: /srv/nir/lab               # subfolders too; nird never changes these files
    model: models/corn.nird
    transfer: none                    # required, so that forgetting it cannot pass for a result

  # A slave, with a transfer from `nird transfer`.
  intake:
    watch: /mnt/intake-pc/export
    model: models/corn.nird
    transfer: transfers/intake.nird
    settle_seconds: 5                 # how long a file must stay unchanged before it is read
    serial: "00412"                   # a file that states another serial number is invalid
    x_unit: nm                        # for files that do not say
    y_kind: absorbance
    checks: {pattern: "CHECK*", every_hours: 24}    # see docs/quality.md
    # replicates: {count: 3, within_minutes: 15}    # report the average of three scans
    # properties:                                   # by the model's names
    #   protein: {lower: 7.5, upper: 10, decimals: 1, check_tolerance: 0.3}

  # A slave that scans two products. The first entry that matches takes the spectrum.
  mill:
    watch: /mnt/mill-pc/export
    products:
      - name: corn
        pattern: "corn_*"
        model: models/corn.nird
        transfer:                     # a recipe, which the daemon fits once
          method: pds
          master: standards/lab.csv
          slave: standards/mill.csv
      - name: wheat
        subfolder: wheat
        model: models/wheat.nird
        transfer: transfers/mill-wheat.nird

outputs:                              # optional; the store always has every result
  - type: csv
    path: /var/lib/nird/results/{date}.csv
  - type: jsonl
    path: /var/lib/nird/results/all.jsonl
