def derivation(analysis):
    return ()
