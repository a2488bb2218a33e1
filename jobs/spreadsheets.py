"""CSV files that are safe to open in a spreadsheet."""

import pandas as pd


def csv_of(rows: pd.DataFrame) -> bytes:
    """Text that would be taken for a formula gets an apostrophe, also where another separator would start a cell."""
    texts = rows.select_dtypes(["object", "string"])
    formula = r"(^|[;\t\r\n])(?=[\s\"]*[-=+@])"
    safe = {
        name: texts[name].astype("string").str.replace(formula, lambda at: f"{at[1]}'", regex=True) for name in texts
    }
    return rows.assign(**safe).to_csv(index=False, date_format="%Y-%m-%dT%H:%M:%SZ").encode()
