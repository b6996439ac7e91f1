"""Trained policies as files that play without majorrl."""
