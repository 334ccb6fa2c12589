"""What never arrived, and why?"""
