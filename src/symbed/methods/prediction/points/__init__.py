"""A risk score of whole points, for two classes or for survival: `style="points"`.

The stepwise search runs on `conditions` alone. As in knowledge distillation, its labels are
softened by an additive model, the teacher. `scoring` then rounds the coefficients to points.
"""
