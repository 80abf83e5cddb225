"""Samples, signals, vectors and classes: the reference is a seeded simulation, judged at five standard errors."""

import numpy as np
from scipy import stats

from benchmarks.sweep.laws import any_law, continuous, discrete, short

DRAWS = 100_000


def simulated(random, keys, models, **parameters):
    """Each model is a pair of functions: one draws observations, the other gives their log densities.

    The `parameters` are for the generated functions.
    """
    count = len(models)
    priors = (random.multinomial(20 - 2 * count, np.ones(count) / count) + 2) / 20
    keys |= {"priors": priors.tolist()}

    def faults(solution):
        numbers, found = solution.numbers(), []
        for truth, (draw, _) in enumerate(models):
            x = draw()
            scores = np.array([log_density(x) for _, log_density in models]) + np.log(priors)[:, None]
            if count == 2:
                chosen, names = scores[1] >= scores[0] - 1e-10, {1: f"map.{('pfa', 'pd')[truth]}"}
                decided = solution.functions().decide(x[:500], np.log(priors[0] / priors[1]), **parameters)
            else:
                chosen = (scores >= scores.max(0) - 1e-10).argmax(0)
                names = {action: f"confusion.{action}.{truth}" for action in range(count)}
                decided = solution.functions().decide(x[:500], **parameters)
            found += [f"decide differs under H{truth}"] * bool((decided != chosen[:500]).any())
            for action, name in names.items():
                share, got = np.mean(chosen == action), numbers[name]
                if not abs(got - share) <= 5 * np.sqrt(max(got * (1 - got), 0) / DRAWS) + 5 / DRAWS:
                    found.append(f"{name} is {got}, not about {share}")
        return found

    return keys, faults


def labelled(texts):
    return {"hypotheses": texts} if len(texts) > 2 else {"h0": texts[0], "h1": texts[1]}


def scalar_model(random, law, shape):
    return lambda: law.draw(random, shape), lambda x: law.log_density(x).reshape(DRAWS, -1).sum(1)


def samples_case(random):
    family, n = discrete if random.random() < 0.3 else continuous, int(random.choice([2, 3, 5, 12]))
    laws = [any_law(random, family, 1.0)]
    # Half of the pairs are of one family, where a sufficient statistic is to be found.
    alike = random.random() < 0.5
    while len(laws) < 2:
        law = any_law(random, family, 1.0)
        laws += [law] * (not alike or _kind(law) is _kind(laws[0]))
    keys = labelled([law.text for law in laws]) | {"samples": n}
    return simulated(random, keys, [scalar_model(random, law, (DRAWS, n)) for law in laws])


def _kind(law):
    return type(getattr(law.parts[0][1], "dist", 0))


def signal_case(random):
    n, size, rate = int(random.integers(2, 20)), short(random.uniform(0.3, 2)), round(random.uniform(0.3, 0.95), 2)
    k, spread = np.arange(n), short(random.uniform(0.5, 2))
    shapes = {
        f"{rate}^k": rate**k,
        f"cos({rate}*k)": np.cos(rate * k),
        "(k + 1)/10": (k + 1) / 10,
        "(-1)^k": (-1.0) ** k,
    }
    text = str(random.choice(list(shapes)))
    name, family = [("Normal(mean={}, sd={})", stats.norm), ("Laplace({}, {})", stats.laplace)][random.random() < 0.25]
    laws = [family(0 * k, spread), family(size * shapes[text], spread * random.choice([1, 1, 1, 2]))]
    texts = [name.format(mean, law.args[1]) for mean, law in zip((0, f"{size}*{text}"), laws, strict=True)]
    models = [
        (lambda law=law: law.rvs((DRAWS, n), random_state=random), lambda x, law=law: law.logpdf(x).sum(1))
        for law in laws
    ]
    return simulated(random, labelled(texts) | {"samples": n, "index": "k"}, models)


def vector_case(random, classes=2):
    size, texts, models, covariance = int(random.integers(2, 5 if classes == 2 else 4)), [], [], None
    independent, common = random.random() < 0.25, random.random() < 0.5
    for _ in range(classes):
        if independent:
            parts = [continuous(random, 1.0) for _ in range(2)]
            texts.append(f"Independent([{', '.join(part.text for part in parts)}])")
            models.append(
                (
                    lambda parts=parts: np.column_stack([part.draw(random, DRAWS) for part in parts]),
                    lambda x, parts=parts: sum(
                        part.log_density(column) for part, column in zip(parts, x.T, strict=True)
                    ),
                )
            )
            continue
        root = random.integers(-2, 3, (size, size))
        covariance = covariance if common and covariance is not None else root @ root.T + np.eye(size, dtype=int)
        law = stats.multivariate_normal(random.normal(0, 1.5, size).round(1), covariance)
        texts.append(f"N({law.mean.tolist()}, {covariance.tolist()})")
        models.append((lambda law=law: law.rvs(DRAWS, random_state=random), law.logpdf))
    return simulated(random, labelled(texts), models)


def classes_case(random):
    count = int(random.integers(3, 6))
    if random.random() < 0.3:
        return vector_case(random, count)
    family = discrete if random.random() < 0.3 else continuous
    laws = [any_law(random, family, 1.0) for _ in range(count)]
    return simulated(random, labelled([law.text for law in laws]), [scalar_model(random, law, DRAWS) for law in laws])
