"""Polynomials for `vectorised`, written by scripts/coefficients.py. A loop over them would not vectorise."""

from derive.numerics.jit import approximation


@approximation
def exp_remainder(z: float) -> float:
    """(exp(z) - 1 - z) / z^2 for |z| < 0.35, within 2e-16 of its size."""
    top = 2.5063564396316157e-08
    top = top * z + 2.7621270866538264e-07
    top = top * z + 2.7557370496769646e-06
    top = top * z + 2.4801518803061772e-05
    top = top * z + 0.00019841269768830036
    top = top * z + 0.0013888888918818813
    top = top * z + 0.008333333333362274
    top = top * z + 0.04166666666662092
    top = top * z + 0.16666666666666638
    top = top * z + 0.5000000000000001
    return top


@approximation
def atanh_remainder(z: float) -> float:
    """(atanh(s) / s - 1) / z for z = s^2 < 0.03, within 6e-16 of its size."""
    top = 0.07321100375113884
    top = top * z + 0.07664810107237675
    top = top * z + 0.09091476440992058
    top = top * z + 0.11111105126231627
    top = top * z + 0.1428571431571191
    top = top * z + 0.19999999999943702
    top = top * z + 0.3333333333333335
    return top


@approximation
def scaled_normal_tail(z: float) -> float:
    """Q(z) exp(z^2 / 2) for 0 <= z <= 39, within 1e-16 of its size."""
    top = 1.391170517439888e-06
    top = top * z + 3.73802870671844e-05
    top = top * z + 0.0004918324187159562
    top = top * z + 0.004099243771021966
    top = top * z + 0.02366974884087305
    top = top * z + 0.09785586446254514
    top = top * z + 0.2896845866126667
    top = top * z + 0.5945433095016223
    top = top * z + 0.7752201377467333
    top = top * z + 0.5
    bottom = 3.4871473538576223e-06
    bottom = bottom * z + 9.369848447439381e-05
    bottom = bottom * z + 0.001236328194678525
    bottom = bottom * z + 0.010368978814731825
    bottom = bottom * z + 0.060557128863134926
    bottom = bottom * z + 0.2553761486465595
    bottom = bottom * z + 0.7830322656903488
    bottom = bottom * z + 1.7159698724277688
    bottom = bottom * z + 2.562778749634307
    bottom = bottom * z + 2.3483248362963223
    bottom = bottom * z + 1.0
    return top / bottom


@approximation
def scaled_normal_quantile(z: float) -> float:
    """Qinv(p) / -log(2 p) for z = sqrt(-log(p)) - sqrt(log(2)) <= 26.5, within 3e-15 of its size."""
    top = 1.6625846542059426e-07
    top = top * z + 2.7220985353738e-05
    top = top * z + 0.0012775877747063424
    top = top * z + 0.02444899115005418
    top = top * z + 0.22590378625850718
    top = top * z + 1.121965770834119
    top = top * z + 3.1672048857129274
    top = top * z + 5.011888685933071
    top = top * z + 4.021707724134369
    top = top * z + 1.2533141373154966
    bottom = 1.1756226314341555e-07
    bottom = bottom * z + 1.9346205052733837e-05
    bottom = bottom * z + 0.0009197605710368597
    bottom = bottom * z + 0.01808096675155661
    bottom = bottom * z + 0.1755721260565933
    bottom = bottom * z + 0.9468078377428524
    bottom = bottom * z + 3.0365805936678574
    bottom = bottom * z + 5.883006955016896
    bottom = bottom * z + 6.675645574776034
    bottom = bottom * z + 4.041413112305303
    bottom = bottom * z + 1.0
    return top / bottom
