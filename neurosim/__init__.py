"""neurosim"""
