"""What a lab would write instead of nird. It has no checks and survives no crash.

python plain_script.py MODELS.pickle OUT.csv FILE_OR_FOLDER
"""

import pickle
import sys
from pathlib import Path

import pandas as pd


def main(models: Path, out: Path, source: Path) -> None:
    pds, regressions = pickle.loads(models.read_bytes())
    for path in sorted(source.iterdir()) if source.is_dir() else [source]:
        table = pd.read_csv(path, index_col=0)
        # pandas is ten times quicker on two columns than on one wide row, so single scans come in columns.
        ids, spectra = ([path.stem], table.to_numpy().T) if table.shape[1] == 1 else (table.index, table.to_numpy())
        transferred = pds.transform(spectra)
        predictions = [each.predict(transferred).ravel().tolist() for each in regressions]
        with out.open("a") as file:
            file.writelines(",".join(map(str, row)) + "\n" for row in zip(ids, *predictions, strict=True))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
