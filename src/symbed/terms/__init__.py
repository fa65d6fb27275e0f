"""What proposes terms to the default searches.

Of one column: `shapes`, and the user's `patterns`. Of several: `scales` and `groups`, whose
`members` may be signed and standardised. Of a sequence: `windows`, `inner` and `ranges`, in
`families` that are computed together. `nesting` proposes the free style's nested terms.
"""
