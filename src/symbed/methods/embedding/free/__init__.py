"""The search without a target whose terms may nest: `style="free"`.

`catalogue` lists the atoms. A `tournament` runs each `chain` on the compiled `loss`, and `writing`
gives the winners formulas.
"""
